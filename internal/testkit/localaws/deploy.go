package localaws

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/useby/useby/internal/testkit/localaws/template"
)

// deployer brings the rig into line with one template.
type deployer struct {
	*Stack
	*assembly
}

// trigger invokes a function whenever it should, until its context ends.
type trigger func(context.Context)

func (d *deployer) deploy(ctx context.Context) error {
	d.deploying.Lock()
	defer d.deploying.Unlock()
	if d.life.Err() != nil {
		return errors.New("the rig is closed")
	}
	for _, id := range slices.Sorted(maps.Keys(d.Resources)) {
		if _, err := d.attribute(ctx, id, template.Ref); err != nil {
			return err
		}
	}
	if _, err := each(ctx, d, typeFunction, d.deployFunction); err != nil {
		return err
	}
	routes, err := each(ctx, d, typeRoute, d.route)
	if err != nil {
		return err
	}
	mappings, err := each(ctx, d, typeMapping, d.mapping)
	if err != nil {
		return err
	}
	rules, err := each(ctx, d, typeRule, d.rule)
	if err != nil {
		return err
	}
	if err := d.dropOldRules(ctx); err != nil {
		return err
	}
	if err := d.publishOutputs(ctx); err != nil {
		return err
	}
	d.gateway.SetRoutes(routes)
	d.replaceTriggers(append(mappings, rules...))
	return nil
}

func (r *Stack) replaceTriggers(triggers []trigger) {
	r.stopTriggers()
	ctx, stop := context.WithCancel(r.life)
	var running sync.WaitGroup
	for _, run := range triggers {
		running.Go(func() { run(ctx) })
	}
	r.stopTriggers = func() {
		stop()
		running.Wait()
	}
}

// each turns the properties of every resource of a type into what stands in for it.
func each[Properties, StandIn any](ctx context.Context, d *deployer, resourceType string,
	standIn func(ctx context.Context, id string, p Properties) (StandIn, error),
) ([]StandIn, error) {
	var all []StandIn
	for _, id := range d.IDs(resourceType) {
		p, err := properties[Properties](ctx, d, id)
		if err != nil {
			return nil, err
		}
		one, err := standIn(ctx, id, p)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", id, err)
		}
		all = append(all, one)
	}
	return all, nil
}

// properties returns a resource's properties, creating whatever they refer to.
func properties[T any](ctx context.Context, d *deployer, id string) (T, error) {
	p, err := template.Decode[T](d.Resources[id].Properties, d.lookup(ctx))
	if err != nil {
		return p, fmt.Errorf("%s: %w", id, err)
	}
	return p, nil
}

func (d *deployer) lookup(ctx context.Context) template.Lookup {
	return func(id, name string) (string, error) { return d.attribute(ctx, id, name) }
}

func (d *deployer) publishOutputs(ctx context.Context) error {
	outputs := map[string]string{}
	for name, text := range d.Outputs {
		output, err := template.Decode[struct{ Value string }](text, d.lookup(ctx))
		if err != nil {
			return fmt.Errorf("the output %s: %w", name, err)
		}
		outputs[name] = output.Value
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.outputs = outputs
	return nil
}

// stores returns the names of the log's bucket and of the table.
func (d *deployer) stores() (bucket, table string, err error) {
	bucket, tables := d.outputs["LogBucket"], d.IDs(typeTable)
	if bucket == "" || len(tables) != 1 {
		return "", "", errors.New("the stack must have one table, and the output LogBucket")
	}
	return bucket, d.resources[tables[0]][template.Ref], nil
}
