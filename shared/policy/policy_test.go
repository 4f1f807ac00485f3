package policy_test

import (
	"encoding/json"
	"reflect"
	"testing"

	"github.com/useby/useby/shared/policy"
)

// Revisions are in users' logs, where one that moved would look like a change of policy.
func TestRevisionsAreStable(t *testing.T) {
	for name, want := range map[string]string{"default": "4fc4a546", "fresh": "eaeff8ee", "durable": "c6e003e7"} {
		if got := policy.Builtin()[name].Revision(); got != want {
			t.Errorf("%s: got %s, want %s", name, got, want)
		}
	}
}

func TestEveryChangeChangesTheRevision(t *testing.T) {
	seen := map[string]string{}
	for name, change := range map[string]func(*policy.Policy){
		"nothing":     func(*policy.Policy) {},
		"expect":      func(p *policy.Policy) { p.Expect++ },
		"poll":        func(p *policy.Policy) { p.Poll++ },
		"durable":     func(p *policy.Policy) { p.Durable = true },
		"shadow":      func(p *policy.Policy) { p.Shadow = true },
		"lostAfter":   func(p *policy.Policy) { p.LostAfter++ },
		"giveUpAfter": func(p *policy.Policy) { p.GiveUpAfter++ },
		"retention":   func(p *policy.Policy) { p.Retention++ },
		"action":      func(p *policy.Policy) { p.Clocks[policy.TTL].Then[0].Action = policy.Escalate },
		"grant":       func(p *policy.Policy) { p.Clocks[policy.TTL].Then[0].Grant++ },
		"limit":       func(p *policy.Policy) { p.Clocks[policy.TTL] = policy.Rule{Limit: 1, Then: p.Clocks[policy.TTL].Then} },
		"clock":       func(p *policy.Policy) { p.Clocks = map[policy.Clock]policy.Rule{policy.Idle: p.Clocks[policy.TTL]} },
	} {
		p := policy.Builtin()["fresh"]
		change(&p)
		if other, taken := seen[p.Revision()]; taken {
			t.Errorf("changing %s gives the same revision as changing %s", name, other)
		}
		seen[p.Revision()] = name
	}
}

func TestPublishingKeepsTheRevision(t *testing.T) {
	p := policy.Builtin()["fresh"]
	want := p.Revision()
	if p.Publish = true; p.Revision() != want {
		t.Errorf("got %s, want %s", p.Revision(), want)
	}
}

func TestJSON(t *testing.T) {
	const want = `{"clocks":{"ttl":{"limit":"1m30s","then":[{"action":"cancel"}]}},"lostAfter":"5m","giveUpAfter":"30d","retention":"7d"}`
	fresh := policy.Builtin()["fresh"]
	if got, err := json.Marshal(fresh); err != nil || string(got) != want {
		t.Errorf("got %s, %v", got, err)
	}
	var read policy.Policy
	if err := json.Unmarshal([]byte(want), &read); err != nil || !reflect.DeepEqual(read, fresh) {
		t.Errorf("got %+v, %v", read, err)
	}
	if err := json.Unmarshal([]byte(`{"poll": 90}`), &read); err == nil {
		t.Errorf("a bare number was read as %v", read.Poll)
	}
}
