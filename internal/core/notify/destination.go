// Package notify tells people and programs about events: who is told, in what
// words, and how long useby keeps trying. Each runtime brings its own queues.
package notify

import (
	"crypto/sha256"
	"fmt"
	"log/slog"
	"net/url"
	"slices"

	"github.com/useby/useby/internal/config"
	"github.com/useby/useby/shared/api"
)

// Destination is somewhere that events go: a webhook, a Slack channel or, with
// neither a URL nor a SlackSecret, the email address.
type Destination struct {
	// ID is the kind of destination and a hash of its address, such as
	// webhook-3f2a9c41d07be856. Deliveries are kept under it, so the recipe must not change.
	ID string
	config.Webhook
}

// Webhooks returns the destinations under the configuration's notify.
func Webhooks(cfg *config.Config) (all []Destination) {
	for _, hook := range cfg.Notify {
		id := identify("webhook", hook.URL)
		if hook.SlackSecret != "" {
			id = identify("slack", hook.SlackSecret)
		}
		all = append(all, Destination{ID: id, Webhook: hook})
	}
	return all
}

// Destinations returns the webhooks, and the email address if there is one.
func Destinations(cfg *config.Config) []Destination {
	all := Webhooks(cfg)
	if cfg.AWS.Email != "" {
		all = append(all, Destination{
			ID:      identify("email", cfg.AWS.Email),
			Webhook: config.Webhook{Events: []api.EventType{api.EventEscalated}},
		})
	}
	return all
}

func identify(kind, address string) string {
	sum := sha256.Sum256([]byte(address))
	return fmt.Sprintf("%s-%x", kind, sum[:8])
}

// Wants reports whether the destination is told of an event.
func (d Destination) Wants(n api.Notification) bool {
	return slices.Contains(d.Events, n.Type) && (len(d.Agents) == 0 || slices.Contains(d.Agents, n.Task.Agent))
}

// LogValue says enough to find the destination in useby.yaml. It leaves out a URL's
// path and query, which are often a credential.
func (d Destination) LogValue() slog.Value {
	attrs := []slog.Attr{slog.String("id", d.ID)}
	if d.SlackSecret != "" {
		attrs = append(attrs, slog.String("slack", d.SlackSecret))
	} else if u, err := url.Parse(d.URL); err == nil && u.Host != "" {
		attrs = append(attrs, slog.String("host", u.Host))
	}
	return slog.GroupValue(attrs...)
}
