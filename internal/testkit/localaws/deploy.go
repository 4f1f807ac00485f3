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

// deployer deploys one template to a stack.
type deployer struct {
	*Stack
	*assembly
}

// trigger invokes a function whenever it should, until its context ends.
type trigger func(context.Context)

func (d *deployer) deploy(ctx context.Context) error {
	d.deployMu.Lock()
	defer d.deployMu.Unlock()
	if d.ctx.Err() != nil {
		return errors.New("the stack is closed")
	}
	for _, id := range slices.Sorted(maps.Keys(d.Resources)) {
		if _, err := d.attribute(ctx, id, template.Ref); err != nil {
			return err
		}
	}
	if _, err := buildEach(ctx, d, typeFunction, d.deployFunction); err != nil {
		return err
	}
	routes, err := buildEach(ctx, d, typeRoute, d.route)
	if err != nil {
		return err
	}
	mappings, err := buildEach(ctx, d, typeMapping, d.mapping)
	if err != nil {
		return err
	}
	rules, err := buildEach(ctx, d, typeRule, d.rule)
	if err != nil {
		return err
	}
	if err := d.deleteOldRules(ctx); err != nil {
		return err
	}
	if err := d.publishOutputs(ctx); err != nil {
		return err
	}
	d.gateway.SetRoutes(routes)
	d.replaceTriggers(append(mappings, rules...))
	return nil
}

func (s *Stack) replaceTriggers(triggers []trigger) {
	s.stopTriggers()
	ctx, stop := context.WithCancel(s.ctx)
	var running sync.WaitGroup
	for _, run := range triggers {
		running.Go(func() { run(ctx) })
	}
	s.stopTriggers = func() {
		stop()
		running.Wait()
	}
}

// buildEach calls build with the properties of every resource of a type, and returns the results.
func buildEach[Properties, Result any](ctx context.Context, d *deployer, resourceType string,
	build func(ctx context.Context, id string, p Properties) (Result, error),
) ([]Result, error) {
	var all []Result
	for _, id := range d.IDs(resourceType) {
		p, err := properties[Properties](ctx, d, id)
		if err != nil {
			return nil, err
		}
		one, err := build(ctx, id, p)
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
