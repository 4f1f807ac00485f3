package reply

import (
	"cmp"
	"strings"

	"github.com/useby/useby/internal/a2a/loose"
	"github.com/useby/useby/internal/config"
)

// Card is all that useby takes from an agent card.
type Card struct {
	// Offers holds the interfaces that useby can speak, in the card's order.
	Offers          []Offer
	Streaming, Push bool
	// RequiredExtensions holds the URIs that a caller must declare.
	RequiredExtensions []string
}

// Offer is one of a card's interfaces. Its URL is as the card wrote it.
type Offer struct {
	config.Endpoint
	Tenant string
}

// These are more than a card has reason to hold.
const mostOffers, mostExtensions = 64, 16

var bindings = map[string]config.Binding{
	"": config.JSONRPC, "jsonrpc": config.JSONRPC, "httpjson": config.REST, "rest": config.REST, "grpc": config.GRPC,
}

// ReadCard reads a card of either version. It reports false if the body names no
// interface at all, and so is no card.
func ReadCard(body []byte) (Card, bool) {
	v := loose.Parse(body)
	can := v.Get("capabilities")
	card := Card{
		Streaming: can.Get("streaming").Text() == "true",
		Push:      can.Get("pushNotifications", "push_notifications").Text() == "true",
	}
	for extension := range can.Get("extensions").Items() {
		uri := extension.Get("uri").Text()
		if extension.Get("required").Text() == "true" && config.ExtensionURI.MatchString(uri) && len(card.RequiredExtensions) < mostExtensions {
			card.RequiredExtensions = append(card.RequiredExtensions, uri)
		}
	}

	listed := v.Get("supportedInterfaces", "supported_interfaces")
	stated := v.Get("protocolVersion", "protocol_version").Text()
	for item := range listed.Items() {
		card.offer(item, cmp.Or(item.Get("protocolVersion", "protocol_version").Text(), stated, config.Version10))
	}
	// These fields left the card with 0.3. They say more than its protocolVersion,
	// where people often write their own release's number.
	card.offer(v, config.Version03)
	for item := range v.Get("additionalInterfaces", "additional_interfaces").Items() {
		card.offer(item, config.Version03)
	}
	return card, !listed.Empty() || v.Get("url") != nil
}

func (c *Card) offer(v loose.Value, version string) {
	if len(c.Offers) == mostOffers {
		return
	}
	name := v.Get("protocolBinding", "protocol_binding", "transport", "preferredTransport", "preferred_transport").Text()
	offer := Offer{Tenant: v.Get("tenant").Text()}
	offer.URL, offer.Binding = strings.TrimSpace(v.Get("url").Text()), bindings[letters(name)]
	switch major, _, _ := strings.Cut(strings.TrimPrefix(version, "v"), "."); major {
	case "1":
		offer.Version = config.Version10
	case "0":
		offer.Version = config.Version03
	}
	if offer.URL != "" && offer.Binding != "" && offer.Version != "" {
		c.Offers = append(c.Offers, offer)
	}
}
