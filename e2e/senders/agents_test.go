//go:build frameworks

package senders_test

import (
	"context"
	"fmt"
	"iter"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/a2aproject/a2a-go/v2/a2acompat/a2av0"
	"github.com/a2aproject/a2a-go/v2/a2asrv"
	"github.com/a2aproject/a2a-go/v2/log"
)

// agent is an agent on a real SDK. The first word of a message says what it does:
//
//	chat   answers with a Message
//	ask    asks a question
//	work   completes the task with an artifact in two chunks
//	big    completes it with an artifact of 16 MiB
//
// A second word is the address of a gate, which the work waits for unless it is cancelled.
type agent struct {
	sdk, version, binding string
	plain                 bool
}

var (
	goAgents string

	streaming = agents([]string{"js", "go"}, false)
	plain     = agents([]string{"js"}, true)
	// Most cases do not depend on the SDK, so these two stand for both versions and both bindings.
	two = []agent{{"js", "1.0", "rest", false}, {"js", "0.3", "jsonrpc", false}}
	one = []agent{{"js", "1.0", "jsonrpc", false}}
	// mastra takes a message's whole text for the address of its stub model.
	mastra = []agent{{"mastra", "1.0", "jsonrpc", false}, {"mastra", "0.3", "jsonrpc", false}}
)

func agents(sdks []string, plain bool) (all []agent) {
	for _, sdk := range sdks {
		for _, version := range []string{"1.0", "0.3"} {
			all = append(all, agent{sdk, version, "jsonrpc", plain}, agent{sdk, version, "rest", plain})
		}
	}
	return all
}

func (a agent) name() string {
	if slices.Contains(ring, a) {
		return a.sdk
	}
	name := strings.Join([]string{a.sdk, a.version, a.binding}, "-")
	if a.plain {
		name += "-plain"
	}
	return name
}

func (a agent) origin() string {
	return map[string]string{
		"go": goAgents, "js": jsAgents, "mastra": mastraAgent,
		"chain-go": goChainAgent, "chain-typescript": jsChainAgent, "chain-python": pythonChainAgent,
	}[a.sdk]
}

// endpoint is the path that takes calls.
func (a agent) endpoint() string {
	if a.sdk == "mastra" {
		return "/api/a2a/writer"
	}
	if slices.Contains(ring, a) {
		return "/"
	}
	return a.home() + "/a2a"
}

// home is the path of the agent's url.
func (a agent) home() string {
	if a.sdk == "mastra" {
		return "/api/.well-known/writer/agent-card.json"
	}
	if a.plain {
		return "/" + a.version + "/" + a.binding + "/plain"
	}
	return "/" + a.version + "/" + a.binding + "/streaming"
}

// configuration has each agent under its name, and under two more for pausing and durable tasks.
// The planner is only named, as a parent.
func configuration() string {
	text := "agents:\n  planner: {url: " + goAgents + "/planner}\n"
	for _, a := range slices.Concat(streaming, plain, mastra) {
		text += fmt.Sprintf(`  %[1]s: {url: %[2]q, taskHeaders: [X-Session]}
  %[1]s-paused: {url: %[2]q}
  %[1]s-durable: {url: %[2]q, policy: durable}
`, a.name(), a.origin()+a.home())
	}
	for _, a := range ring {
		text += fmt.Sprintf("  %s:\n    url: %q\n    policy: chain\n", a.name(), a.origin())
		if tenant, ok := tenants[a.name()]; ok {
			text += "    tenant: " + tenant + "\n"
		}
	}
	return text + `policies:
  chain: {poll: 1s}
  chain-durable: {poll: 1s, durable: true}
  hourly: {clocks: {ttl: 1h}}
  shadow: {shadow: true, clocks: {ttl: 1s}}
  warns: {clocks: {ttl: {limit: 1h, then: [escalate: 1h, cancel]}}}
`
}

func startGoAgents() (stop func()) {
	mux, quiet := http.NewServeMux(), slog.New(slog.DiscardHandler)
	server := httptest.NewUnstartedServer(mux)
	server.Config.BaseContext = func(net.Listener) context.Context { return log.AttachLogger(context.Background(), quiet) }
	server.Start()
	goAgents = server.URL
	for _, a := range agents([]string{"go"}, false) {
		handler, path := a2asrv.NewHandler(a2asrv.AgentExecutorFunc(execute), a2asrv.WithLogger(quiet)), a.endpoint()
		iface := &a2a.AgentInterface{URL: goAgents + path, ProtocolVersion: a2a.ProtocolVersion(a.version), ProtocolBinding: a2a.TransportProtocolJSONRPC}
		card := &a2a.AgentCard{Name: "Quotes", SupportedInterfaces: []*a2a.AgentInterface{iface}, Capabilities: a2a.AgentCapabilities{Streaming: true}}
		if a.binding == "rest" {
			iface.ProtocolBinding = a2a.TransportProtocolHTTPJSON
		}
		rpc, rest, cards := a2asrv.NewJSONRPCHandler(handler), a2asrv.NewRESTHandler(handler), a2asrv.NewStaticAgentCardHandler(card)
		if a.version == "0.3" {
			rpc, rest, cards = a2av0.NewJSONRPCHandler(handler), a2av0.NewRESTHandler(handler), a2asrv.NewAgentCardHandler(a2av0.NewStaticAgentCardProducer(card))
		}
		mux.Handle(path, rpc)
		mux.Handle(path+"/", http.StripPrefix(path, rest))
		mux.Handle(a.home()+a2asrv.WellKnownAgentCardPath, cards)
	}
	return func() { server.Config.Close() }
}

func execute(ctx context.Context, run *a2asrv.ExecutorContext) iter.Seq2[a2a.Event, error] {
	status := func(state a2a.TaskState, text string) a2a.Event {
		return a2a.NewStatusUpdateEvent(run, state, a2a.NewMessageForTask(a2a.MessageRoleAgent, run, a2a.NewTextPart(text)))
	}
	return func(yield func(a2a.Event, error) bool) {
		command, gate, _ := strings.Cut(run.Message.Parts[0].Text(), " ")
		if command == "chat" {
			yield(a2a.NewMessage(a2a.MessageRoleAgent, a2a.NewTextPart("hello")), nil)
			return
		}
		if run.StoredTask == nil && !yield(a2a.NewSubmittedTask(run, run.Message), nil) || !yield(status(a2a.TaskStateWorking, "on it"), nil) {
			return
		}
		if command == "ask" {
			yield(status(a2a.TaskStateInputRequired, "how many?"), nil)
			return
		}
		if gate != "" && !passes(ctx, gate) {
			return
		}
		for i, text := range []string{"forty ", "pallets"} {
			chunk := a2a.NewArtifactUpdateEvent(run, "quote", a2a.NewTextPart(text))
			if chunk.Append = i > 0; !yield(chunk, nil) {
				return
			}
		}
		yield(status(a2a.TaskStateCompleted, "done"), nil)
	}
}

func passes(ctx context.Context, gate string) bool {
	request, _ := http.NewRequestWithContext(ctx, http.MethodGet, gate, nil)
	response, err := http.DefaultClient.Do(request)
	return err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusNoContent
}

// gate holds up an agent's work until the test opens it, or has the work fail.
type gate struct {
	url                     string
	open, fail              func()
	opened, failed          context.Context
	reached, abandoned      context.Context
	markReached, markHungUp context.CancelFunc
}

func (f *fixture) newGate() *gate {
	g := new(gate)
	g.opened, g.open = context.WithCancel(f.Context())
	g.failed, g.fail = context.WithCancel(context.Background())
	g.reached, g.markReached = context.WithCancel(context.Background())
	g.abandoned, g.markHungUp = context.WithCancel(context.Background())
	g.url = f.serve(func(w http.ResponseWriter, r *http.Request) {
		g.markReached()
		select {
		case <-g.opened.Done():
			w.WriteHeader(http.StatusNoContent)
		case <-g.failed.Done():
			w.WriteHeader(http.StatusInternalServerError)
		case <-r.Context().Done():
			g.markHungUp()
		}
	})
	return g
}
