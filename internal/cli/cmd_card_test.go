package cli

import (
	"encoding/json"
	"testing"

	"github.com/useby/useby/shared/api"
	"github.com/useby/useby/shared/deadline"
	"github.com/useby/useby/shared/policy"
)

func TestCardPrintsAPolicyAsAnExtension(t *testing.T) {
	card := func(flags ...string) result {
		return execute(t, nil, append([]string{"card", "--config", "../config/testdata/full.yaml"}, flags...)...)
	}
	r := card("--policy", "support").want(0, "After 4 hours waiting for an answer")
	got := decode[struct {
		URI      string
		Required bool
		Params   api.PublishedPolicy
	}](r)
	if got.URI != deadline.URI || got.Required || got.Params.Name != "support" || got.Params.Clocks[policy.InputRequired].Limit.String() != "4h" {
		t.Errorf("got %s", r.out)
	}
	if params := decode[struct{ Params map[string]json.RawMessage }](r).Params; params["retention"] != nil || params["poll"] != nil {
		t.Errorf("the card shows useby's own settings: %s", r.out)
	}
	if asJSON := card("--policy", "support", "--json").want(0); asJSON.out != r.out {
		t.Errorf("with --json, got %s", asJSON.out)
	}

	card("--policy", "supports").want(exitUsage, `did you mean "support"?`)
	card().want(exitUsage, "--policy is required", "support")
	card("--policy", "fresh", "--config", "missing.yaml").want(exitFailed, "missing.yaml")
}
