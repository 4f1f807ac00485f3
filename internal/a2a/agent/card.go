package agent

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/useby/useby/internal/a2a/reply"
	"github.com/useby/useby/internal/config"
	"github.com/useby/useby/internal/core/task"
)

const fixCard = "check the agent's url; set cardUrl if its card is elsewhere, or endpoint to do without one"

// cardPaths are where a card may be under an agent's URL, the newer first.
var cardPaths = []string{"/.well-known/agent-card.json", "/.well-known/agent.json"}

func (a *agent) findRoute(ctx context.Context) (*route, *failure) {
	if e := a.Endpoint; e != nil {
		u, err := url.Parse(e.URL)
		if err != nil {
			return nil, unsendable("the agent's endpoint is not a URL")
		}
		return &route{url: u, binding: e.Binding, version: e.Version, tenant: a.Tenant, pinned: !a.EitherVersion}, nil
	}
	places, err := cardPlaces(a.Agent)
	if err != nil {
		return nil, unsendable("the agent's url or cardUrl is not a URL")
	}

	var first *failure
	for _, place := range places {
		card, failed := a.readCard(ctx, place.card, sameOrigin(place.card, place.home))
		if failed == nil {
			return a.choose(place.home, place.card, card)
		}
		// Gateways say "no such path" with 403 too, but a 404 says less than any other.
		if first == nil || first.status == http.StatusNotFound && failed.status != http.StatusNotFound && !place.guess {
			first = failed
		}
		if failed.status == 0 || busy(failed.status) {
			break
		}
	}
	return nil, first
}

// cardPlace is an address at which to try for a card.
type cardPlace struct {
	card *url.URL
	// home is the agent's own address, if the card is there.
	home *url.URL
	// guess says that a failure here tells nothing about the card.
	guess bool
}

// cardSuffix matches the end of a path that is surely a card's, and otherwise its last segment.
var cardSuffix = regexp.MustCompile(`(/\.well-known/.+\.json|(/v1)?/[^/]+)$`)

func cardPlaces(settings config.Agent) (places []cardPlace, err error) {
	given, err := url.Parse(settings.URL)
	if err != nil {
		return nil, err
	}
	if settings.CardURL != "" {
		card, err := url.Parse(settings.CardURL)
		return []cardPlace{{card: card, home: given}}, err
	}
	// People often paste the card's own address, as their framework printed it.
	suffix := cardSuffix.FindString(given.EscapedPath())
	itself := cardPlace{card: given, home: withPath(given, strings.TrimSuffix(given.EscapedPath(), suffix)), guess: true}
	if strings.HasPrefix(suffix, "/.well-known/") {
		return []cardPlace{itself}, nil
	}
	for _, path := range cardPaths {
		places = append(places, cardPlace{card: under(given, path), home: given})
	}
	if suffix != "" {
		places = append(places, itself)
	}
	return places, nil
}

func (a *agent) readCard(ctx context.Context, place *url.URL, trusted bool) (reply.Card, *failure) {
	var card reply.Card
	req := &request{
		method: http.MethodGet, url: place, anonymous: !trusted, repeatable: true,
		// An agent that speaks both versions lists every interface only when asked so.
		header: http.Header{"Accept": {"application/json"}, versionHeader: {config.Version10}},
	}
	failed := a.exchange(ctx, req, func(body []byte) *failure {
		var ok bool
		if card, ok = reply.ReadCard(body); !ok {
			return &failure{status: http.StatusOK, text: "the reply is not an agent card"}
		}
		return nil
	})
	if failed == nil {
		return card, nil
	}

	if failed.kind == task.FaultDenied && !trusted {
		failed.text = fmt.Sprintf("it answered HTTP %d, and useby sends no credential outside the agent's origin", failed.status)
		failed.fix = "serve the card without authentication or from the agent's origin, or set endpoint"
	}
	if failed.kind != task.FaultDenied {
		// Whatever went wrong, no call got to the agent, and none will for any task.
		failed.kind, failed.health = task.FaultUnreachable, down
		if failed.status != 0 && !busy(failed.status) {
			failed.fix = fixCard
		}
	}
	failed.text, failed.answer = "no agent card at "+display(place)+": "+failed.text, ""
	return card, failed
}

// choose takes the card's interface that is likeliest to work from here.
func (a *agent) choose(home, place *url.URL, card reply.Card) (*route, *failure) {
	offers := slices.Clone(card.Offers)
	slices.SortStableFunc(offers, func(x, y reply.Offer) int { return cmp.Compare(risk(home, x), risk(home, y)) })
	failed := &failure{
		kind: task.FaultUnreachable, health: down,
		text: "the agent's card offers nothing that useby speaks: A2A 1.0 or 0.3, over JSON-RPC, REST or gRPC",
		fix:  "mend the card, or set endpoint",
	}
	for _, offer := range offers {
		var target *url.URL
		if offer.Binding != config.GRPC {
			target = rehome(home, offer.URL)
		} else if other := grpcPort(offer.URL); other == "" || other == port(home) {
			target = &url.URL{Scheme: home.Scheme, Host: home.Host}
		} else {
			failed.text = "the agent's card offers only gRPC, on another port than its url, so its endpoint must be set in the configuration"
			failed.fix = fmt.Sprintf("set endpoint: {url: %q, binding: grpc, version: %q}",
				home.Scheme+"://"+strings.TrimSuffix(home.Host, ":"+home.Port())+":"+other, offer.Version)
		}
		if target != nil {
			return &route{
				url: target, binding: offer.Binding, version: offer.Version,
				tenant: cmp.Or(a.Tenant, offer.Tenant), card: &card, cardURL: place,
			}, nil
		}
	}
	return nil, failed
}

// risk orders interfaces: gRPC is the first thing that a proxy breaks, one at another
// address may be on another server, and 0.3 has neither tenants nor ListTasks.
func risk(home *url.URL, offer reply.Offer) int {
	risk := 0
	if offer.Binding == config.GRPC {
		risk += 4
	}
	if u, err := home.Parse(offer.URL); err != nil || !sameOrigin(u, home) {
		risk += 2
	}
	if offer.Version == config.Version03 {
		risk++
	}
	return risk
}

// rehome moves a card's address to the configured origin, since cards often give
// the one that the agent listens on behind its proxy. It returns nil for no address.
func rehome(home *url.URL, address string) *url.URL {
	if !strings.Contains(address, "://") && !strings.HasPrefix(address, "/") {
		address = "//" + address
	}
	given, err := home.Parse(address)
	if err != nil {
		return nil
	}
	target := withPath(home, given.EscapedPath())
	if !sameOrigin(given, home) && strings.Trim(given.Path, "/") == "" && home.Path != "" {
		// The agent thinks that it has a host to itself, and the proxy has put it at
		// a path. The root of the configured origin is somebody else's.
		target = new(*home)
	}
	addQuery(target, given.RawQuery)
	return target
}

// grpcPort returns the port of a gRPC target, in any of its spellings, or empty if
// it gives none.
func grpcPort(address string) string {
	if _, rest, found := strings.Cut(address, "://"); found {
		address = strings.TrimLeft(rest, "/")
	}
	u, err := url.Parse("//" + address)
	if err != nil {
		return ""
	}
	return u.Port()
}
