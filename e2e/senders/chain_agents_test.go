//go:build frameworks

package senders_test

import (
	"context"
	"encoding/json"
	"errors"
	"iter"
	"log/slog"
	"net/http"
	"net/http/httptest"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/a2aproject/a2a-go/v2/a2aclient"
	"github.com/a2aproject/a2a-go/v2/a2asrv"

	"github.com/useby/useby/shared/client"
	"github.com/useby/useby/shared/receiver"
	"github.com/useby/useby/shared/sender"
)

// ring holds the agents of a chain, each in its language's wrapper. Each can delegate to the
// next, and the last to the first. None has any code for a link or for a cancel's cascade.
var ring = []agent{{"chain-go", "1.0", "jsonrpc", true}, {"chain-typescript", "1.0", "jsonrpc", true}, {"chain-python", "0.3", "jsonrpc", true}}

// tenants are set only in useby.yaml. No message names one, so useby must add it to both ends of a link.
var tenants = map[string]string{"chain-go": "acme"}

// job is the text of a message to such an agent, as JSON. The agent delegates the next job,
// and then works until its gate opens or fails.
type job struct {
	Gate string      `json:"gate"`
	Next *delegation `json:"next,omitempty"`
}

// delegation is a job for the agent at URL, with the options of the transport to send it through.
type delegation struct {
	options
	URL string `json:"url"`
	Job job    `json:"job"`
	// Blocks has the agent wait for the job's end. The TypeScript agent never does.
	Blocks bool `json:"blocks"`
}

func cardAt(url string) *a2a.AgentCard {
	return &a2a.AgentCard{Name: "Chain", SupportedInterfaces: []*a2a.AgentInterface{a2a.NewAgentInterface(url, a2a.TransportProtocolJSONRPC)}}
}

func startGoChainAgent() (stop func()) {
	mux := http.NewServeMux()
	server := httptest.NewServer(mux)
	goChainAgent = server.URL
	executor := receiver.Wrap(a2asrv.AgentExecutorFunc(executeJob), receiver.Options{Agent: "chain-go"})
	mux.Handle("POST /", a2asrv.NewJSONRPCHandler(a2asrv.NewHandler(executor, a2asrv.WithLogger(slog.New(slog.DiscardHandler)))))
	mux.Handle("GET "+a2asrv.WellKnownAgentCardPath, a2asrv.NewStaticAgentCardHandler(cardAt(server.URL)))
	return func() { server.Config.Close() }
}

func executeJob(ctx context.Context, run *a2asrv.ExecutorContext) iter.Seq2[a2a.Event, error] {
	return func(yield func(a2a.Event, error) bool) {
		var j job
		if !yield(a2a.NewSubmittedTask(run, run.Message), json.Unmarshal([]byte(run.Message.Parts[0].Text()), &j)) {
			return
		}
		if j.Next != nil {
			if err := j.Next.send(ctx); err != nil {
				yield(nil, err)
				return
			}
		}
		if passes(ctx, j.Gate) {
			yield(a2a.NewStatusUpdateEvent(run, a2a.TaskStateCompleted, nil), nil)
		} else if ctx.Err() == nil {
			yield(a2a.NewStatusUpdateEvent(run, a2a.TaskStateFailed, nil), nil)
		}
	}
}

func (d *delegation) send(ctx context.Context) error {
	useby, err := client.New(ctx, d.API, client.Options{})
	transport := sender.NewTransport(useby, d.Agent, nil, sender.Options{Policy: d.Policy, Timeout: waitTimeout})
	next, connecting := a2aclient.NewFromCard(ctx, cardAt(d.URL), a2aclient.WithJSONRPCTransport(&http.Client{Transport: transport}))
	text, encoding := json.Marshal(d.Job)
	if err := errors.Join(err, connecting, encoding); err != nil {
		return err
	}
	_, err = next.SendMessage(ctx, &a2a.SendMessageRequest{
		Message: a2a.NewMessage(a2a.MessageRoleUser, a2a.NewTextPart(string(text))), Config: &a2a.SendMessageConfig{ReturnImmediately: !d.Blocks},
	})
	return err
}
