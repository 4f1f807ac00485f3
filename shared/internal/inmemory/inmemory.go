// Package inmemory serves HTTP and A2A over pipes, so that tests can put the SDK's
// real clients and servers on the fake clock of testing/synctest.
package inmemory

import (
	"context"
	"net"
	"net/http"
	"testing"
	"time"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/a2aproject/a2a-go/v2/a2aclient"
	"github.com/a2aproject/a2a-go/v2/a2asrv"
)

// URL serves for every server here, since each has a client of its own.
const URL = "http://127.0.0.1"

// AdvanceClock moves synctest's clock past the start of 2000, because deadline.Read
// rejects earlier times.
func AdvanceClock() { <-time.After(24 * time.Hour) }

type listener struct {
	arriving chan net.Conn
	open     context.Context
	close    context.CancelFunc
}

func (l listener) Addr() net.Addr { return &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)} }

func (l listener) Close() error {
	l.close()
	return nil
}

func (l listener) Accept() (net.Conn, error) {
	select {
	case conn := <-l.arriving:
		return conn, nil
	case <-l.open.Done():
		return nil, net.ErrClosed
	}
}

func (l listener) dial(context.Context, string, string) (net.Conn, error) {
	near, far := net.Pipe()
	select {
	case l.arriving <- far:
		return near, nil
	case <-l.open.Done():
		return nil, net.ErrClosed
	}
}

// Serve returns a client whose every request goes to handler, until the test ends.
func Serve(t *testing.T, handler http.Handler) *http.Client {
	l := listener{arriving: make(chan net.Conn)}
	l.open, l.close = context.WithCancel(context.Background())
	server, transport := &http.Server{Handler: handler}, &http.Transport{DialContext: l.dial}
	go func() { _ = server.Serve(l) }() // It ends when it is closed.
	t.Cleanup(func() {
		server.Close()
		transport.CloseIdleConnections()
	})
	return &http.Client{Transport: transport}
}

// Agent is an executor behind the SDK's server.
type Agent struct {
	// Card may be changed before Connect.
	Card *a2a.AgentCard
	// HTTP reaches the agent.
	HTTP *http.Client
}

// NewAgent serves an executor over JSON-RPC.
func NewAgent(t *testing.T, executor a2asrv.AgentExecutor) *Agent {
	return &Agent{
		Card: &a2a.AgentCard{
			SupportedInterfaces: []*a2a.AgentInterface{a2a.NewAgentInterface(URL, a2a.TransportProtocolJSONRPC)},
			Capabilities:        a2a.AgentCapabilities{Streaming: true},
		},
		HTTP: Serve(t, a2asrv.NewJSONRPCHandler(a2asrv.NewHandler(executor))),
	}
}

// Connect returns the SDK's client of the agent.
func (a *Agent) Connect(t *testing.T, interceptors ...a2aclient.CallInterceptor) *a2aclient.Client {
	t.Helper()
	client, err := a2aclient.NewFromCard(t.Context(), a.Card, a2aclient.WithJSONRPCTransport(a.HTTP), a2aclient.WithCallInterceptors(interceptors...))
	if err != nil {
		t.Fatal(err)
	}
	return client
}
