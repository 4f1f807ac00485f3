package agentcore

import (
	"fmt"
	"net/url"
	"strings"
	"testing"

	"github.com/useby/useby/internal/config"
)

func TestPermissions(t *testing.T) {
	const arn = "arn:aws:bedrock-agentcore:eu-west-1:111122223333:runtime/analyst-a1B2c3D4e5"
	at := func(runtime string) string {
		return "https://bedrock-agentcore.eu-west-1.amazonaws.com/runtimes/" + url.QueryEscape(runtime) + "/invocations"
	}
	const invoke, card = "{InvokeAgentRuntime [R R/DEFAULT]}", "{GetAgentCard [R R/DEFAULT]}"
	for name, c := range map[string]struct {
		agent config.Agent
		want  string
	}{
		"a runtime":        {config.Agent{URL: at(arn) + "/"}, invoke + " " + card},
		"its card":         {config.Agent{URL: at(arn) + "/.well-known/agent-card.json"}, invoke + " " + card},
		"a card elsewhere": {config.Agent{URL: at(arn), CardURL: "https://cards.example.com/1"}, invoke},
		"a named endpoint": {
			config.Agent{URL: at(arn), Endpoint: &config.Endpoint{URL: at(arn) + "?qualifier=live"}}, "{InvokeAgentRuntime [R R/live]}",
		},
		"for a user": {
			config.Agent{URL: at(arn), TaskHeaders: []string{"X-Amzn-Bedrock-Agentcore-Runtime-User-Id"}},
			invoke + " {InvokeAgentRuntimeForUser [R R/DEFAULT]} " + card,
		},
		"a gateway":           {config.Agent{URL: "https://gateway.example.com/analyst"}, ""},
		"only an id":          {config.Agent{URL: at("analyst-a1B2c3D4e5")}, ""},
		"a wildcard runtime":  {config.Agent{URL: at(arn + "*")}, ""},
		"a wildcard endpoint": {config.Agent{Endpoint: &config.Endpoint{URL: at(arn) + "?qualifier=*"}}, ""},
	} {
		needed, err := Permissions(c.agent)
		got := strings.NewReplacer(arn, "R", "/runtime-endpoint", "", "bedrock-agentcore:", "").Replace(fmt.Sprint(needed))
		if got != "["+c.want+"]" || (err != nil) != (c.want == "") {
			t.Errorf("%s: got %s, %v; want [%s]", name, got, err, c.want)
		}
	}
}
