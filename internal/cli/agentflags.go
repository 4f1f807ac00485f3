package cli

import (
	"context"
	"errors"
	"fmt"

	awsconfig "github.com/aws/aws-sdk-go-v2/config"
	"github.com/spf13/cobra"

	"github.com/useby/useby/internal/a2a/agent"
	"github.com/useby/useby/internal/aws/secretsmanager"
	"github.com/useby/useby/internal/config"
	"github.com/useby/useby/internal/core/secret"
)

// agentFlags holds the flags shared by the commands that call agents from this machine.
type agentFlags struct{ secretsManager bool }

func (a *agentFlags) add(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&a.secretsManager, "secrets-manager", false, "read secrets from AWS Secrets Manager instead of $USEBY_SECRET_* and serve.secretsDir")
}

// pool returns the agents' client pool, which the caller must close.
func (a agentFlags) pool(ctx context.Context, cfg *config.Config) (*agent.Pool, error) {
	opts, err := a.options(ctx, cfg)
	if err != nil {
		return nil, err
	}
	return agent.New(cfg.Agents, opts), nil
}

func (a agentFlags) options(ctx context.Context, cfg *config.Config) (agent.Options, error) {
	source, err := a.secrets(ctx, cfg)
	return agent.Options{Secrets: source}, err
}

func (a agentFlags) secrets(ctx context.Context, cfg *config.Config) (secret.Source, error) {
	if !a.secretsManager {
		return cfg.Serve.Secrets(), nil
	}
	awsConfig, err := awsconfig.LoadDefaultConfig(ctx)
	if err != nil {
		return nil, fmt.Errorf("reading the AWS configuration: %w", err)
	}
	if awsConfig.Region == "" {
		return nil, errors.New("no AWS region to read the secrets from; set AWS_REGION to the stack's region")
	}
	return secretsmanager.New(awsConfig), nil
}
