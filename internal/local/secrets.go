package local

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/useby/useby/internal/config"
	"github.com/useby/useby/internal/core/notify"
	"github.com/useby/useby/internal/core/secret"
)

// CheckSecrets reads every secret that the configuration names, and reports those that are
// missing or unusable.
func CheckSecrets(ctx context.Context, cfg *config.Config, source secret.Source) error {
	_, err := newAccess(ctx, cfg.Serve.Tokens, source)
	errs := []error{err, notify.NewSender(notify.Options{Destinations: notify.Webhooks(cfg), Secrets: source, Now: time.Now}).Check(ctx)}
	for _, name := range slices.Sorted(maps.Keys(cfg.Agents)) {
		errs = append(errs, checkCredential(ctx, cfg.Agents[name], source))
	}
	return errors.Join(errs...)
}

func checkCredential(ctx context.Context, agent config.Agent, source secret.Source) error {
	if agent.Auth == nil || agent.Auth.Secret == "" {
		return nil
	}
	if _, err := source.Secret(ctx, agent.Auth.Secret); err != nil {
		return fmt.Errorf("the credential of agent %q: %w", agent.Name, err)
	}
	return nil
}

// readCredentials returns a cache that holds the agents' secrets, and so keeps them if their
// files go missing later. A server starts without an agent's secret, so that it can still
// enforce the others' deadlines. A reload may leave such an agent as it is, but may not
// break or add one.
func (s *Server) readCredentials(ctx context.Context, cfg *config.Config) (*secret.Cache, error) {
	cache, running := secret.NewCache(cfg.Serve.Secrets(), time.Now), s.current.Load()
	var errs []error
	for _, name := range slices.Sorted(maps.Keys(cfg.Agents)) {
		switch err := checkCredential(ctx, cfg.Agents[name], cache); {
		case err == nil:
		case running == nil, checkCredential(ctx, running.Agents[name], s.credentials) != nil:
			s.log.WarnContext(ctx, "an agent cannot be called until its secret is set", "agent", name, "error", err)
		default:
			errs = append(errs, err)
		}
	}
	return cache, errors.Join(errs...)
}
