package localaws

import (
	"context"
	"fmt"
	"io"

	"github.com/useby/useby/internal/config"
	"github.com/useby/useby/internal/core/secret"
)

// EnvSecrets reads the secrets that cfg names from the environment, as `useby serve` does. A
// missing one is only a warning, because it would not stop a deployment on AWS.
func EnvSecrets(_ context.Context, cfg *config.Config, warnings io.Writer) map[string]string {
	values, tried := map[string]string{}, map[string]bool{"": true}
	read := func(ref string) {
		name, _ := secret.Split(ref)
		if tried[name] {
			return
		}
		tried[name] = true
		if value, err := secret.ReadEnv(name); err != nil {
			fmt.Fprintln(warnings, "warning:", err)
		} else {
			values[name] = value
		}
	}
	for _, agent := range cfg.Agents {
		if agent.Auth != nil {
			read(agent.Auth.Secret)
		}
	}
	for _, webhook := range cfg.Notify {
		read(webhook.Secret)
		read(webhook.SlackSecret)
	}
	return values
}
