package localaws

import (
	"context"
	"fmt"
	"io"
	"log"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/useby/useby/internal/testkit/localaws/lambda"
	"github.com/useby/useby/internal/testkit/localaws/moto"
	"github.com/useby/useby/internal/testkit/localaws/template"
)

// ProvisionOptions says what to provision.
type ProvisionOptions struct {
	// Template is the path of a synthesised template. Without one, Config is synthesised.
	Template, Config string
	// URL is where the functions are told that the API is.
	URL string
	// Secrets is what Secrets Manager holds, by name.
	Secrets map[string]string
}

// Provisioned is a stack's table, queues, buckets and bus in moto, with no triggers. Nothing runs,
// and no agent or webhook is called, until the caller invokes a function.
type Provisioned struct {
	// Template is the template's path.
	Template string
	Moto     *moto.Server
	// Functions holds each function by its folder's name.
	Functions map[string]ProvisionedFunction

	deployer  *deployer
	buildOnce sync.Once
	buildErr  error
}

// ProvisionedFunction is what a template says of a function.
type ProvisionedFunction struct {
	// ID is its logical id, and Asset the folder of files that the stack deploys for it.
	ID, Asset string
	// Environment has every reference filled in.
	Environment map[string]string

	properties functionProperties
}

// Provision creates a template's resources. The context applies only to their creation.
func Provision(ctx context.Context, options ProvisionOptions) (*Provisioned, error) {
	dir, err := os.MkdirTemp("", "useby-provision-")
	if err != nil {
		return nil, err
	}
	b := &Provisioned{Template: options.Template, Functions: map[string]ProvisionedFunction{}, deployer: &deployer{Stack: &Stack{
		URL: options.URL, options: Options{Secrets: options.Secrets}, log: log.New(io.Discard, "", 0), dir: dir, resources: map[string]attributes{},
	}}}
	if err = b.read(ctx, options.Config); err == nil {
		err = b.create(ctx)
	}
	if err != nil {
		b.Close()
		return nil, err
	}
	return b, nil
}

func (b *Provisioned) read(ctx context.Context, config string) (err error) {
	d := b.deployer
	if b.Template == "" {
		if d.assembly, err = synthesise(ctx, d.Stack.dir, config); err == nil {
			b.Template = filepath.Join(d.assembly.dir, stackName+".template.json")
		}
		return err
	}
	if b.Template, err = filepath.Abs(b.Template); err != nil {
		return err
	}
	d.assembly = &assembly{dir: filepath.Dir(b.Template)}
	d.Template, err = template.Read(b.Template)
	return err
}

func (b *Provisioned) create(ctx context.Context) (err error) {
	d := b.deployer
	if b.Moto, err = moto.Start(ctx); err != nil {
		return err
	}
	d.moto = b.Moto
	for _, id := range slices.Sorted(maps.Keys(d.Resources)) {
		if _, err := d.attribute(ctx, id, template.Ref); err != nil {
			return err
		}
	}
	for _, id := range d.IDs(typeFunction) {
		p, err := properties[functionProperties](ctx, d, id)
		if err != nil {
			return err
		}
		metadata := d.Resources[id].Metadata
		b.Functions[metadata.Function] = ProvisionedFunction{
			ID: id, Asset: filepath.Join(d.assembly.dir, metadata.AssetPath), Environment: p.Environment.Variables, properties: p,
		}
	}
	return d.createSecrets(ctx)
}

// Spec returns a function that is built for this machine and calls moto.
func (b *Provisioned) Spec(ctx context.Context, name string) (lambda.Spec, error) {
	f, ok := b.Functions[name]
	if !ok {
		return lambda.Spec{}, fmt.Errorf("the template has no %s function", name)
	}
	if b.buildOnce.Do(func() { b.buildErr = buildFunctions(ctx, b.deployer.binaries()) }); b.buildErr != nil {
		return lambda.Spec{}, b.buildErr
	}
	dir, err := b.deployer.unpack(f.ID)
	return f.properties.spec(dir, b.Moto.URL, nil), err
}

// Close stops moto, and throws the data away.
func (b *Provisioned) Close() {
	if b.Moto != nil {
		b.Moto.Close()
	}
	_ = os.RemoveAll(b.deployer.Stack.dir) // It is among the system's temporary files.
}
