package sam

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"runtime"

	"github.com/useby/useby/internal/aws/deployment"
	"github.com/useby/useby/internal/testkit/localaws"
)

// prepare writes what SAM needs to run one function into a folder, and returns the
// flags that name it. The template is copied, so the one that is deployed stays as it is.
func (r Runner) prepare(ctx context.Context, name string, f localaws.ProvisionedFunction, work, endpoint string) ([]string, error) {
	code := filepath.Join(work, "code")
	if err := r.bundle(ctx, name, f, code); err != nil {
		return nil, err
	}
	environment := map[string]string{"AWS_ENDPOINT_URL": endpoint, "AWS_EC2_METADATA_DISABLED": "true"}
	maps.Copy(environment, f.Environment)
	// Lambda's arm64 would need an emulator on other machines.
	architecture := "x86_64"
	if runtime.GOARCH == "arm64" {
		architecture = "arm64"
	}

	var template, overrides json.RawMessage
	template, err := os.ReadFile(r.Stack.Template)
	if err != nil {
		return nil, err
	}
	err = errors.Join(
		// SAM passes on only the variables that the template declares.
		set(&template, environment, "Resources", f.ID, "Properties", "Environment", "Variables"),
		set(&template, []string{architecture}, "Resources", f.ID, "Properties", "Architectures"),
		set(&template, code, "Resources", f.ID, "Metadata", "aws:asset:path"),
		// The shell's variables override the template's, but not these.
		set(&overrides, environment, f.ID),
	)
	if err != nil {
		return nil, fmt.Errorf("copying %s: %w", r.Stack.Template, err)
	}
	templateFile, overridesFile := filepath.Join(work, "template.json"), filepath.Join(work, "env.json")
	return []string{"--template", templateFile, "--env-vars", overridesFile},
		errors.Join(os.WriteFile(templateFile, template, 0o600), os.WriteFile(overridesFile, overrides, 0o600))
}

// bundle fills a folder with the synthesised configuration and a bootstrap.
func (r Runner) bundle(ctx context.Context, name string, f localaws.ProvisionedFunction, dir string) error {
	configuration, err := os.ReadFile(filepath.Join(f.Asset, deployment.ConfigFile))
	if err != nil {
		return err
	}
	if err := errors.Join(os.Mkdir(dir, 0o755), os.WriteFile(filepath.Join(dir, deployment.ConfigFile), configuration, 0o644)); err != nil {
		return err
	}
	if err := r.Build(ctx, name, filepath.Join(dir, "bootstrap")); err != nil {
		return fmt.Errorf("building the %s function: %w", name, err)
	}
	return nil
}

// set puts a value at a path of keys in a JSON document, and keeps the rest.
func set[T any](document *json.RawMessage, value T, path ...string) (err error) {
	if len(path) == 0 {
		*document, err = json.Marshal(value)
		return err
	}
	object := map[string]json.RawMessage{}
	if *document != nil {
		if err := json.Unmarshal(*document, &object); err != nil {
			return err
		}
	}
	inner := object[path[0]]
	if err := set(&inner, value, path[1:]...); err != nil {
		return err
	}
	object[path[0]] = inner
	*document, err = json.Marshal(object)
	return err
}
