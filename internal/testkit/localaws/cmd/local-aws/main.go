// Local-aws runs the local AWS emulation until it is interrupted.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/useby/useby/internal/config"
	"github.com/useby/useby/internal/testkit/localaws"
)

func main() {
	configFile := flag.String("config", "useby.yaml", "the configuration to deploy")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP)
	err := run(ctx, *configFile)
	failed := err != nil && ctx.Err() == nil
	stop()
	if failed {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(ctx context.Context, configFile string) error {
	cfg, err := config.Load(configFile)
	if err != nil {
		return err
	}
	fmt.Fprintln(os.Stderr, "Building the stack and its functions. The first time, this takes a few minutes.")
	stack, err := localaws.Start(ctx, localaws.Options{Config: configFile, Secrets: localaws.EnvSecrets(ctx, cfg, os.Stderr), Log: os.Stderr})
	if err != nil {
		return err
	}
	defer stack.Close()
	fmt.Printf("aws %s\nbucket %s\nlistening on %s\n", *stack.AWS().BaseEndpoint, stack.Bucket, stack.URL)
	<-ctx.Done()
	return nil
}
