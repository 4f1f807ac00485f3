// Package sam runs the AWS SAM CLI on the synthesised template. SAM runs a function in
// a container and nothing else, so the stack's other resources are in moto.
package sam

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/useby/useby/internal/testkit/child"
	"github.com/useby/useby/internal/testkit/localaws"
	"github.com/useby/useby/internal/testkit/localaws/moto"
)

// URL is where `sam local start-api` listens.
const URL = "http://127.0.0.1:3000"

// Runner runs SAM against one stack's resources.
type Runner struct {
	Stack *localaws.Provisioned
	// Build compiles a function for a container on this machine.
	Build func(ctx context.Context, function, output string) error
	// Out and Err get what SAM prints.
	Out, Err io.Writer
}

// Invoke gives the event in a file to each function that would get it on AWS.
func (r Runner) Invoke(ctx context.Context, file string) error {
	functions, err := Triggered(file)
	if err != nil {
		return err
	}
	for _, name := range functions {
		fmt.Fprintf(r.Err, "Giving %s to the %s function.\n", file, name)
		if err := r.run(ctx, name, "invoke", r.Stack.Functions[name].ID, "--event", file); err != nil {
			return err
		}
	}
	return nil
}

// API serves the API until the context ends.
func (r Runner) API(ctx context.Context) error { return r.run(ctx, "register", "start-api") }

func (r Runner) run(ctx context.Context, name string, args ...string) error {
	f, ok := r.Stack.Functions[name]
	if !ok {
		return fmt.Errorf("%s has no %s function; is it useby's?", r.Stack.Template, name)
	}
	link, err := openRelay(ctx, r.Stack)
	if err != nil {
		return err
	}
	defer link.close()

	// Docker may share only some folders with its containers, and the checkout is the most likely one.
	work, err := os.MkdirTemp(filepath.Dir(r.Stack.Template), "sam-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(work)
	files, err := r.prepare(ctx, name, f, work, link.endpoint)
	if err != nil {
		return err
	}

	cmd := exec.Command("sam", slices.Concat([]string{"local"}, args, files, link.flags)...)
	cmd.Stdout, cmd.Stderr = r.Out, r.Err
	// SAM hands the shell's AWS credentials to the function, which must not get the user's.
	cmd.Env = append(slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "AWS_") }),
		"AWS_ACCESS_KEY_ID="+link.key, "AWS_SECRET_ACCESS_KEY="+moto.SecretKey, "AWS_DEFAULT_REGION="+moto.Region,
		"AWS_EC2_METADATA_DISABLED=true", "SAM_CLI_TELEMETRY=0")
	process, err := child.Start(cmd)
	if err != nil {
		return err
	}
	// SAM gets an interrupt, because it would leave its containers behind if it were killed.
	defer context.AfterFunc(ctx, func() { _ = cmd.Process.Signal(os.Interrupt) })()
	if err := process.Wait(); err != nil {
		return errors.Join(fmt.Errorf("sam local %s: %w", args[0], err), ctx.Err())
	}
	return nil
}
