package deadline

import (
	"encoding/json"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/useby/useby/shared/api"
)

// Extension returns the entry for an agent card's capabilities.extensions, which
// tells clients the policy that the agent's tasks are held to.
func Extension(policy api.PublishedPolicy) a2a.AgentExtension {
	extension := a2a.AgentExtension{URI: URI, Description: "Tasks have time limits, which params sets out."}
	// Neither step can fail: a policy holds only plain JSON values.
	wire, _ := json.Marshal(policy)
	_ = json.Unmarshal(wire, &extension.Params)
	return extension
}

// FromCard returns the policy that an agent's card declares. ok is false if there is
// no card, or it declares none that can be read.
func FromCard(card *a2a.AgentCard) (policy api.PublishedPolicy, ok bool) {
	if card == nil {
		return policy, false
	}
	for _, extension := range card.Capabilities.Extensions {
		if extension.URI != URI || len(extension.Params) == 0 {
			continue
		}
		if wire, err := json.Marshal(extension.Params); err == nil && json.Unmarshal(wire, &policy) == nil {
			return policy, true
		}
		break
	}
	return api.PublishedPolicy{}, false
}
