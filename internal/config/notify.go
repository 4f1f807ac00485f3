package config

import (
	"maps"
	"net/mail"
	"net/url"
	"slices"
	"strings"

	"github.com/useby/useby/shared/api"
)

func readNotify(v value, agents map[string]Agent, secrets secretNames) (hooks []Webhook) {
	agentNames := slices.Sorted(maps.Keys(agents))
	lines := map[[2]string]int{}
	for _, item := range v.list() {
		hook := readWebhook(item.section(notifyKeys), agentNames, secrets)
		// Undelivered events are stored by destination, so each destination must be unique.
		destination := [2]string{hook.URL, hook.SlackSecret}
		if first, taken := lines[destination]; taken && destination != [2]string{} {
			item.fail("line %d sends to the same place; list all its events and agents in one item", first)
		}
		lines[destination] = item.at.line
		hooks = append(hooks, hook)
	}
	return hooks
}

func readWebhook(s section, agents []string, secrets secretNames) Webhook {
	webhook, slack, secret := s.get("webhook"), s.get("slack"), s.get("secret")
	switch {
	case !slack.present():
		s.require("webhook", `https://ops.example.com/useby (or "slack" with a secret's name)`)
	case webhook.present():
		slack.fail(`an item sends to "webhook" or to "slack"; start another item with "-"`)
	case secret.present():
		secret.fail("Slack does not check signatures; remove it")
	}
	hook := Webhook{
		URL:         webhook.url(),
		Secret:      secrets.read(secret),
		SlackSecret: secrets.read(slack),
		Events:      someOf(s.get("events"), "event", api.EventTypes()),
		Agents:      someOf(s.get("agents"), "agent", agents),
	}
	if isSlack(hook.URL) {
		webhook.fail(`a Slack webhook's address is a credential; keep it in a secret, and write "slack: NAME-OF-THE-SECRET" in place of "webhook"`)
	}
	if hook.Events == nil {
		hook.Events = []api.EventType{api.EventEscalated}
	}
	return hook
}

// someOf reads a list that acts as a filter. An empty list is a fault, because it could
// mean either all or none.
func someOf[S ~string](v value, noun string, choices []S) (chosen []S) {
	items := v.list()
	if v.present() && len(items) == 0 {
		v.fail("is empty; name at least one %s, or remove it", noun)
	}
	for _, item := range items {
		if choice := oneOf(item, noun, choices, ""); !slices.Contains(chosen, choice) {
			chosen = append(chosen, choice)
		}
	}
	return chosen
}

func isSlack(address string) bool {
	u, err := url.Parse(address)
	if err != nil {
		return false
	}
	host := strings.TrimSuffix(strings.ToLower(u.Hostname()), ".")
	return host == "hooks.slack.com" || host == "hooks.slack-gov.com"
}

func readEmail(v value) string {
	const example = "oncall@example.com"
	text, ok := v.scalar(example)
	if !ok {
		return ""
	}
	if address, err := mail.ParseAddress(text); err != nil || address.Address != text {
		v.fail("%s is not one plain address, such as %s", quote(text), example)
	}
	return text
}
