package localaws

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/useby/useby/internal/config"
	"github.com/useby/useby/internal/testkit/child"
	"github.com/useby/useby/internal/testkit/localaws/template"
	"github.com/useby/useby/internal/testkit/tools"
)

const stackName = "useby"

// assembly is what one synthesis wrote: a template, and the functions' files.
type assembly struct {
	*template.Template
	dir string
}

// synthContext is what the CDK command would pass to the app.
type synthContext struct {
	Config        string `json:"config"`
	StackName     string `json:"stackName"`
	AssetMetadata bool   `json:"aws:cdk:enable-asset-metadata"`
	// Bundling is empty, so that the app does not compile the functions for Lambda.
	Bundling [0]string `json:"aws:cdk:bundling-stacks"`
}

// synthesiseOnce synthesises a configuration, unless this stack has already synthesised the
// same text. Synthesis takes seconds, and tests often go back to their first configuration.
func (s *Stack) synthesiseOnce(ctx context.Context, configFile string) (*assembly, error) {
	text, err := os.ReadFile(configFile)
	if err != nil {
		return nil, err
	}
	s.mu.Lock()
	synthesised := s.assemblies[string(text)]
	s.mu.Unlock()
	if synthesised != nil {
		return synthesised, nil
	}
	if synthesised, err = synthesise(ctx, s.dir, configFile); err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.assemblies[string(text)] = synthesised
	return synthesised, nil
}

// synthesise runs the CDK app, into a new folder under parent.
func synthesise(ctx context.Context, parent, configFile string) (*assembly, error) {
	// The app would report the same error, but only after a slow build.
	if _, err := config.Load(configFile); err != nil {
		return nil, err
	}
	if _, err := exec.LookPath("node"); err != nil {
		return nil, fmt.Errorf("CDK needs Node.js, from https://nodejs.org: %w", err)
	}
	configFile, err := filepath.Abs(configFile)
	if err != nil {
		return nil, err
	}
	settings, err := json.Marshal(synthContext{Config: configFile, StackName: stackName, AssetMetadata: true})
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp(parent, "cdk.out-")
	if err != nil {
		return nil, err
	}
	env := []string{
		"CDK_OUTDIR=" + dir,
		"CDK_CONTEXT_JSON=" + string(settings),
		// CDK's check of the template takes most of the time, and `make synth` runs it.
		"CDK_VALIDATION=false",
		// If the app is killed, its temporary files are then deleted with the stack's folder.
		"TMPDIR=" + parent,
	}
	if err := goRun(ctx, env, "./infra/app"); err != nil {
		return nil, fmt.Errorf("synthesising the stack: %w", err)
	}
	t, err := template.Read(filepath.Join(dir, stackName+".template.json"))
	return &assembly{Template: t, dir: dir}, err
}

// binaries returns the folder that holds each function, built for this machine.
func (s *Stack) binaries() string { return filepath.Join(s.dir, "bin") }

// buildFunctions builds everything under functions/ into dir.
func buildFunctions(ctx context.Context, dir string) error {
	root, err := tools.Root()
	if err != nil {
		return err
	}
	mains, err := filepath.Glob(filepath.Join(root, "functions", "*", "main.go"))
	if err != nil {
		return err
	}
	if err := os.Mkdir(dir, 0o755); err != nil {
		return err
	}
	// One at a time, since each would otherwise compile the packages that they share.
	for _, main := range mains {
		name := filepath.Base(filepath.Dir(main))
		// Go caches what it links for `go run`, but not for `go build`.
		err := goRun(ctx, nil, "-tags", "lambda.norpc,grpcnotrace", "-exec", "cp", "./functions/"+name, filepath.Join(dir, name))
		if err != nil {
			return fmt.Errorf("building the %s function: %w", name, err)
		}
	}
	return nil
}

// goRun runs `go run` at the top of the checkout. Its error holds what was printed.
func goRun(ctx context.Context, env []string, args ...string) error {
	root, err := tools.Root()
	if err != nil {
		return err
	}
	var output bytes.Buffer
	cmd := exec.Command("go", append([]string{"run"}, args...)...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = root, append(os.Environ(), env...), &output, &output
	process, err := child.Start(cmd)
	if err != nil {
		return err
	}
	defer context.AfterFunc(ctx, process.Kill)()
	if err := process.Wait(); ctx.Err() != nil {
		return context.Cause(ctx)
	} else if err != nil {
		return fmt.Errorf("%w\n%s", err, bytes.TrimSpace(output.Bytes()))
	}
	return nil
}
