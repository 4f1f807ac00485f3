// Sam runs the AWS SAM CLI on a synthesised template, for scripts/sam: on one event if
// it is given one, and otherwise as the API. It runs at the top of the checkout.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"syscall"

	"github.com/useby/useby/internal/config"
	"github.com/useby/useby/internal/testkit/localaws"
	"github.com/useby/useby/internal/testkit/localaws/sam"
)

func main() {
	configFile := flag.String("config", "useby.yaml", "the configuration, which names the secrets")
	template := flag.String("template", "cdk.out/useby.template.json", "the template synthesised from it")
	event := flag.String("event", "", "the file of the event to invoke a function with")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP)
	err := run(ctx, *configFile, *template, *event)
	// An interrupt is the normal way to stop the API.
	failed := err != nil && (ctx.Err() == nil || *event != "")
	stop()
	if failed {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(ctx context.Context, configFile, template, event string) error {
	cfg, err := config.Load(configFile)
	if err != nil {
		return err
	}
	stack, err := localaws.Provision(ctx, localaws.ProvisionOptions{Template: template, URL: sam.URL, Secrets: localaws.EnvSecrets(ctx, cfg, os.Stderr)})
	if err != nil {
		return err
	}
	defer stack.Close()
	runner := sam.Runner{Stack: stack, Build: build, Out: os.Stdout, Err: os.Stderr}
	if event != "" {
		return runner.Invoke(ctx, event)
	}
	return runner.API(ctx)
}

func build(ctx context.Context, function, output string) error {
	cmd := exec.CommandContext(ctx, "go", "build", "-tags", "lambda.norpc,grpcnotrace", "-trimpath", "-o", output, "./functions/"+function)
	cmd.Env, cmd.Stderr = append(os.Environ(), "GOOS=linux", "GOARCH="+runtime.GOARCH, "CGO_ENABLED=0"), os.Stderr
	return cmd.Run()
}
