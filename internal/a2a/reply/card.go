package reply

import (
	"cmp"
	"strings"

	"github.com/useby/useby/internal/a2a/loose"
	"github.com/useby/useby/internal/config"
)

// Card is all that useby takes from an agent card.
type Card struct {
	// Interfaces holds those that useby supports, in the card's order.
	Interfaces      []Interface
	Streaming, Push bool
	// RequiredExtensions holds the URIs that a caller must declare.
	RequiredExtensions []string
}

// Interface is one of a card's interfaces. Its URL is as the card wrote it.
type Interface struct {
	config.Endpoint
	Tenant string
}

// These limits are higher than any real card needs.
const maxInterfaces, maxExtensions = 64, 16

var bindings = map[string]config.Binding{
	"": config.JSONRPC, "jsonrpc": config.JSONRPC, "httpjson": config.REST, "rest": config.REST, "grpc": config.GRPC,
}

// ReadCard reads a card of either version. It reports false if the body names no
// interface at all, and so is no card.
func ReadCard(body []byte) (Card, bool) {
	v := loose.Parse(body)
	capabilities := v.Get("capabilities")
	card := Card{
		Streaming: capabilities.Get("streaming").Text() == "true",
		Push:      capabilities.Get("pushNotifications", "push_notifications").Text() == "true",
	}
	for extension := range capabilities.Get("extensions").Items() {
		uri := extension.Get("uri").Text()
		if extension.Get("required").Text() == "true" && config.ExtensionURI.MatchString(uri) && len(card.RequiredExtensions) < maxExtensions {
			card.RequiredExtensions = append(card.RequiredExtensions, uri)
		}
	}

	listed := v.Get("supportedInterfaces", "supported_interfaces")
	stated := v.Get("protocolVersion", "protocol_version").Text()
	for item := range listed.Items() {
		card.addInterface(item, cmp.Or(item.Get("protocolVersion", "protocol_version").Text(), stated, config.Version10))
	}
	// These fields exist only up to 0.3. They are more reliable than protocolVersion, where
	// people often write their own release number.
	card.addInterface(v, config.Version03)
	for item := range v.Get("additionalInterfaces", "additional_interfaces").Items() {
		card.addInterface(item, config.Version03)
	}
	return card, !listed.Empty() || v.Get("url") != nil
}

func (c *Card) addInterface(v loose.Value, version string) {
	if len(c.Interfaces) == maxInterfaces {
		return
	}
	name := v.Get("protocolBinding", "protocol_binding", "transport", "preferredTransport", "preferred_transport").Text()
	iface := Interface{Tenant: v.Get("tenant").Text()}
	iface.URL, iface.Binding = strings.TrimSpace(v.Get("url").Text()), bindings[normalize(name)]
	switch major, _, _ := strings.Cut(strings.TrimPrefix(version, "v"), "."); major {
	case "1":
		iface.Version = config.Version10
	case "0":
		iface.Version = config.Version03
	}
	if iface.URL != "" && iface.Binding != "" && iface.Version != "" {
		c.Interfaces = append(c.Interfaces, iface)
	}
}
