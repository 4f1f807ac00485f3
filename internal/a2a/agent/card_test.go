package agent

import (
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/useby/useby/internal/config"
	"github.com/useby/useby/internal/core/task"
)

const cardPath = "/.well-known/agent-card.json"

// card10 writes a card of 1.0 from interfaces such as "JSONRPC 1.0 http://agent/a2a".
func card10(interfaces ...string) string {
	var written []string
	for _, each := range interfaces {
		f := strings.Fields(each)
		written = append(written, `{"protocolBinding":"`+f[0]+`","protocolVersion":"`+f[1]+`","url":"`+f[2]+`"}`)
	}
	return `{"supportedInterfaces":[` + strings.Join(written, ",") + `]}`
}

// withCard serves a card at any well-known path, and calls everywhere else.
func withCard(card, calls http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if strings.Contains(r.URL.Path, "/.well-known/") {
			card(w, r)
		} else {
			calls(w, r)
		}
	}
}

func TestTheCardChoosesThePathAndNeverTheOrigin(t *testing.T) {
	type choice struct{ url, card, want, version string }
	const arn = "/runtimes/arn%3Aaws%3Abedrock-agentcore%3Aeu-west-1%3A1%3Aruntime%2Fr/invocations"
	simulateEach(t, map[string]choice{
		"localhost":      {"", card10("JSONRPC 1.0 http://localhost:9999/rpc"), "POST agent/rpc", "1.0"},
		"0.0.0.0":        {"", card10("JSONRPC 1.0 http://0.0.0.0:8080"), "POST agent/", "1.0"},
		"another scheme": {"", card10("JSONRPC 1.0 https://agent/rpc/"), "POST agent/rpc/", "1.0"},
		"another host":   {"", card10("JSONRPC 1.0 http://user:pw@other//other/rpc"), "POST agent//other/rpc", "1.0"},
		"no scheme":      {"", card10("JSONRPC 1.0 localhost:9999/rpc"), "POST agent/rpc", "1.0"},
		"only a path":    {"/desk", card10("JSONRPC 1.0.1 /desk/rpc"), "POST agent/desk/rpc", "1.0"},
		"a root that the proxy has moved": {
			arn + "?qualifier=DEFAULT", card10("JSONRPC 1.0 http://0.0.0.0:9000/"), "POST agent" + arn + "?qualifier=DEFAULT", "1.0",
		},
		"an escaped path and queries": {
			"?code=1", card10("HTTP+JSON 1.0 http://agent" + arn + "?code=2&v=3"), "GET agent" + arn + "/tasks/t1?code=1&v=3&historyLength=0", "1.0",
		},
		"the card's own address as the url": {"/desk" + cardPath, card10("JSONRPC 1.0 http://localhost/"), "POST agent/desk", "1.0"},
		"0.3 with security": {
			"", `{"protocolVersion":"0.3.0","url":"http://agent/rpc","securitySchemes":{"k":{"type":"apiKey"}},"security":[{"k":[]}],"skills":7}`,
			"POST agent/rpc", "0.3",
		},
		"0.3 that calls itself 1.0": {"", `{"protocolVersion":"1.0","url":"http://agent/rpc"}`, "POST agent/rpc", "0.3"},
		"0.3 that prefers gRPC elsewhere": {
			"", `{"url":"agent:50051","preferredTransport":"GRPC","additionalInterfaces":[{"url":"http://agent/rest","transport":"HTTP+JSON"}]}`,
			"GET agent/rest/v1/tasks/t1?historyLength=0", "0.3",
		},
		"both versions":             {"", card10("JSONRPC 0.3 /old", "JSONRPC 1.0 /new", "HTTP+JSON 1.0 /rest"), "POST agent/new", "1.0"},
		"one at the right address":  {"", card10("JSONRPC 1.0 http://localhost:1/far", "JSONRPC 0.3 http://agent/near"), "POST agent/near", "0.3"},
		"some that useby can't use": {"", card10("WEBSOCKET 1.0 /ws", "JSONRPC 2.0 /two", "json-rpc 1.0 /one"), "POST agent/one", "1.0"},
	}, func(t *testing.T, n *network, c choice) {
		n.serve("agent", withCard(responds(200, c.card), responds(200, working)))
		wantKind(t, lookAt(t, n.pool(config.Agent{URL: "http://agent" + c.url}, Options{}), "t1"), "")
		requests := n.take()
		if last := requests[len(requests)-1]; len(requests) != 2 || last.String() != c.want || last.header.Get(versionHeader) != c.version {
			t.Errorf("got %v in %s, want the card and then %s in %s", requests, last.header.Get(versionHeader), c.want, c.version)
		}
	})
}

func TestWhereACardIsLookedFor(t *testing.T) {
	card := responds(200, card10("JSONRPC 1.0 /rpc"))
	simulate(t, func(t *testing.T, n *network) {
		n.serve("agent", paths(map[string]http.HandlerFunc{
			"/desk/.well-known/agent.json": card, cardPath: card, "/rpc": responds(200, working),
		}))
		wantKind(t, lookAt(t, n.pool(config.Agent{URL: "http://agent/desk/"}, Options{}), "t1"), "")
		n.expect("GET agent/desk"+cardPath, "GET agent/desk/.well-known/agent.json", "POST agent/rpc")

		wantKind(t, lookAt(t, n.pool(config.Agent{URL: "http://agent", CardURL: "http://agent" + cardPath + "?assistant_id=7"}, Options{}), "t1"), "")
		n.expect("GET agent"+cardPath+"?assistant_id=7", "POST agent/rpc")
	})
}

func TestACardThatCannotBeUsed(t *testing.T) {
	type bad struct {
		card          http.HandlerFunc
		kind          task.FaultKind
		wantText, fix string
	}
	simulateEach(t, map[string]bad{
		"missing":                 {responds(404, "PRIVATE"), task.FaultUnreachable, "no agent card at http://agent" + cardPath, "cardUrl"},
		"an error that A2A knows": {responds(404, rpcError(-32001)), task.FaultUnreachable, "no agent card", "cardUrl"},
		"a web page":              {responds(200, "<html>PRIVATE"), task.FaultUnreachable, "not an agent card", "cardUrl"},
		"a crash":                 {responds(500, "PRIVATE"), task.FaultUnreachable, "HTTP 500", "cardUrl"},
		"silent":                  {hangs, task.FaultUnreachable, "card", ""},
		"protected":               {responds(401, "PRIVATE"), task.FaultDenied, "none is configured", "add auth"},
		"of another protocol":     {responds(200, card10("PRIVATE 1.0 /ws")), task.FaultUnreachable, "nothing that useby speaks", "endpoint"},
		"gRPC on another port": {
			responds(200, card10("GRPC 1.0 dns:///PRIVATE:50051")), task.FaultUnreachable,
			"endpoint must be set", `{url: "http://agent:50051", binding: grpc, version: "1.0"}`,
		},
	}, func(t *testing.T, n *network, c bad) {
		n.serve("agent", withCard(c.card, responds(200, working)))
		p := n.pool(config.Agent{URL: "http://agent?key=PRIVATE"}, Options{})
		_, fault := open(t, p).CancelTask(t.Context(), t1, expired)
		wantKind(t, fault, c.kind)
		problem := p.Check(t.Context(), "a").Problem
		if !strings.Contains(fault.Text, c.wantText) || !strings.Contains(problem.Fix, c.fix) {
			t.Errorf("the fault says %q, and the fix %q", fault.Text, problem.Fix)
		}
		advance(timeout)
	})
}

func TestACardIsReadOnceAndAgainWhenTheAgentChanges(t *testing.T) {
	simulate(t, func(t *testing.T, n *network) {
		deploy := func(path string) {
			n.serve("agent", paths(map[string]http.HandlerFunc{cardPath: responds(200, card10("JSONRPC 1.0 "+path)), path: responds(200, working)}))
		}
		deploy("/old")
		p := n.pool(config.Agent{URL: "http://agent"}, Options{})
		var callers sync.WaitGroup
		for range 50 {
			callers.Go(func() { _ = lookAt(t, p, "t1") })
		}
		callers.Wait()
		if requests := n.take(); len(requests) != 51 {
			t.Fatalf("50 looks took %d requests", len(requests))
		}

		deploy("/new")
		wantKind(t, lookAt(t, p, "t1"), task.FaultUnreachable)
		wantKind(t, lookAt(t, p, "t1"), task.FaultUnreachable)
		n.expect("POST agent/old", "POST agent/old")
		advance(minRefreshInterval)
		wantKind(t, lookAt(t, p, "t1"), "")
		n.expect("GET agent"+cardPath, "POST agent/new")

		// An old card is replaced without keeping anyone waiting.
		n.serve("agent", withCard(responds(200, card10("JSONRPC 1.0 /newer")), responds(200, working)))
		advance(routeTTL)
		wantKind(t, lookAt(t, p, "t1"), "")
		advance(time.Second)
		n.take()
		wantKind(t, lookAt(t, p, "t1"), "")
		n.expect("POST agent/newer")
	})
}

func TestAStaleCardIsKeptIfItCannotBeReadAgain(t *testing.T) {
	simulateEach(t, map[string]http.HandlerFunc{"gone": responds(404, ""), "broken": responds(200, "{}"), "silent": hangs},
		func(t *testing.T, n *network, card http.HandlerFunc) {
			n.serve("agent", withCard(responds(200, card10("JSONRPC 1.0 /rpc")), responds(200, rpcError(-32601))))
			p := n.pool(config.Agent{URL: "http://agent"}, Options{})
			wantKind(t, lookAt(t, p, "t1"), task.FaultErrorReply)
			advance(minRefreshInterval)

			n.serve("agent", withCard(card, responds(200, working)))
			began := time.Now()
			for range 5 {
				wantKind(t, lookAt(t, p, "t1"), "")
			}
			if took := time.Since(began); took > time.Second {
				t.Errorf("five looks waited %s for the card", took)
			}
			advance(timeout)
		})
}
