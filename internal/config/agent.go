package config

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/useby/useby/internal/core/task"
	"github.com/useby/useby/shared/policy"
)

const (
	defaultTimeout       = policy.Duration(10 * time.Second)
	maxTimeout           = policy.Duration(2 * time.Minute)
	defaultMaxConcurrent = 32
	maxConcurrentLimit   = 10_000
	defaultAdoptEvery    = policy.Duration(5 * time.Minute)
)

var shortText = regexp.MustCompile(`^.{1,512}$`)

func readAgents(v value, policies map[string]policy.Policy, secrets secretNames) map[string]Agent {
	agents, policyNames := map[string]Agent{}, slices.Sorted(maps.Keys(policies))
	items := v.namedItems("agent", `"url"`)
	for _, item := range items {
		name := item.key
		agents[name] = readAgent(name, item.withContext(fmt.Sprintf("agent %q", name)), policyNames, secrets)
	}
	for _, item := range items {
		checkAdoptionIsUnique(item, agents)
	}
	return agents
}

// checkAdoptionIsUnique rejects "adopt" on an agent whose tasks another agent also reaches.
// Tasks registered under the other name would be tracked twice, and might be cancelled.
func checkAdoptionIsUnique(item value, agents map[string]Agent) {
	if other := SameTasks(agents, item.key); other != "" && agents[item.key].AdoptEvery != 0 {
		item.fail("would adopt the tasks of %q too, which has the same url; keep one agent, and name a policy when registering", other)
	}
}

// SameTasks returns another agent that reaches the same tasks as the named one, or "".
func SameTasks(agents map[string]Agent, name string) string {
	for _, other := range slices.Sorted(maps.Keys(agents)) {
		if other != name && taskSourceOf(agents[other]) == taskSourceOf(agents[name]) {
			return other
		}
	}
	return ""
}

// taskSource holds the settings that decide which tasks an agent reaches.
type taskSource struct{ url, card, endpoint, tenant string }

func taskSourceOf(a Agent) taskSource {
	source := taskSource{url: strings.TrimRight(a.URL, "/"), card: a.CardURL, tenant: a.Tenant}
	if a.Endpoint != nil && a.Endpoint.URL != a.URL {
		source.endpoint = a.Endpoint.URL
	}
	return source
}

func readAgent(name string, v value, policies []string, secrets secretNames) Agent {
	s := v.section(agentKeys)
	timeout := s.get("timeout").duration(defaultTimeout)
	if timeout > maxTimeout {
		s.get("timeout").fail("%s is too long for one call; write %s or less (a task's own limits are its policy's clocks)", timeout, maxTimeout)
	}
	a := Agent{
		Name:          name,
		URL:           s.require("url", exampleURL).url(),
		Policy:        oneOf(s.get("policy"), "policy", policies, policy.Default),
		Timeout:       time.Duration(timeout),
		MaxConcurrent: s.get("maxConcurrent").positiveInt(defaultMaxConcurrent, maxConcurrentLimit),
		CardURL:       s.get("cardUrl").url(),
		Auth:          readAuth(s.get("auth"), secrets),
		Tenant:        s.get("tenant").matching(shortText, "a short name", "acme"),
		Extensions:    readExtensions(s.get("extensions")),
		IgnoreChanges: readParts(s.get("ignoreChanges")),
		Callers:       readCallers(s.get("callers")),
		Push:          s.get("push").boolean(),
		AdoptEvery:    readAdopt(s.get("adopt")),
	}
	if strings.Contains(a.URL, "?") {
		s.get("url").fail(`has a query, and is shown to every caller; remove it, and give the full address as "cardUrl" or "endpoint"`)
	}
	a.Endpoint, a.EitherVersion = readEndpoint(s.get("endpoint"), a.URL)
	if a.Endpoint != nil && a.CardURL != "" {
		s.get("cardUrl").fail(`the card is not read when "endpoint" is set; remove one of the two`)
	}
	a.TaskHeaders = readTaskHeaders(s.get("taskHeaders"), a.Auth)
	return a
}

func readAdopt(v value) time.Duration {
	if !v.present() {
		return 0
	}
	// Adoption can lead to cancels, so a key with no value must not turn it on.
	if v.kind == empty {
		v.fail("has no value; write {every: 5m}, or remove it")
	}
	every := v.section(adoptKeys).get("every")
	period := every.duration(defaultAdoptEvery)
	if period < policy.Duration(time.Second) || period > policy.Duration(24*time.Hour) {
		every.fail("%s is not from 1s to 1d", period)
	}
	return time.Duration(period)
}

func readEndpoint(v value, agentURL string) (e *Endpoint, eitherVersion bool) {
	if !v.present() || v.kind == empty {
		return nil, false
	}
	s := v.section(endpointKeys)
	return &Endpoint{
		URL:     cmp.Or(s.get("url").url(), agentURL),
		Binding: oneOf(s.get("binding"), "binding", []Binding{JSONRPC, REST, GRPC}, JSONRPC),
		Version: oneOf(s.get("version"), "version", []string{Version10, Version03}, Version10),
	}, !s.get("version").present()
}

// ExtensionURI matches a URI that is safe in the header that declares extensions.
var ExtensionURI = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9+.-]*:[!-+\--~]{1,512}$`)

func readExtensions(v value) (uris []string) {
	if v.present() && v.kind != empty {
		// An empty list declares no extensions, while nil declares the card's.
		uris = []string{}
	}
	for _, item := range v.list() {
		uris = append(uris, item.matching(ExtensionURI, "one URI in a list", "[https://example.com/ext/v1]"))
	}
	return uris
}

func readParts(v value) (parts task.Parts) {
	for _, item := range v.list() {
		parts |= task.PartsNamed(oneOf(item, "part of a task", task.AllParts.Names(), ""))
	}
	return parts
}
