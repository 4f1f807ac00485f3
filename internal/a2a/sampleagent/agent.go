// Package sampleagent is an A2A agent whose tasks follow a script. It runs on a2a-go's own
// server, for the demo and for tests.
package sampleagent

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/a2aproject/a2a-go/v2/a2asrv"
	"github.com/a2aproject/a2a-go/v2/a2asrv/push"
	"github.com/a2aproject/a2a-go/v2/a2asrv/taskstore"
	"github.com/a2aproject/a2a-go/v2/log"

	"github.com/useby/useby/internal/config"
)

// Options says what kind of agent to start. The zero value speaks A2A 1.0 over
// JSON-RPC to anyone.
type Options struct {
	// Version is config.Version10 or config.Version03.
	Version string
	// Binding is served on the same port as the card, even if it is gRPC.
	Binding config.Binding
	// Credential, if set, must come with every call. The card is public.
	Credential Credential
	// Tenant, if set, is named in the card and owns every task. It needs A2A 1.0.
	Tenant string
	// Push and ListTasks turn on those parts of the protocol.
	Push, ListTasks bool
	// Forgetful lets Task.Forget free a task, for an agent that runs for hours. It cannot list tasks.
	Forgetful bool
}

// Credential is a header that a caller must send, such as "Authorization" with
// "Bearer abc".
type Credential struct {
	Header, Value string
}

// Agent is a running sample agent.
type Agent struct {
	// URL is where the agent's card is found from.
	URL string
	// Endpoint is where and how it takes calls, as its card says.
	Endpoint config.Endpoint

	options    Options
	server     *http.Server
	closed     context.Context
	stop       context.CancelFunc
	credential atomic.Pointer[Credential]
	hanging    atomic.Bool

	store       taskstore.Store
	pushConfigs push.ConfigStore
	pusher      push.Sender
	// direct handles calls from this process, such as NewTask's messages. It is a separate
	// handler, so that a cancel never races with the end of the execution that created the
	// task.
	direct a2asrv.RequestHandler
	tasks  sync.Map
}

var discardLog = slog.New(slog.DiscardHandler)

// Start starts an agent on a free port of the loopback interface.
func Start(options Options) (*Agent, error) {
	options.Version = cmp.Or(options.Version, config.Version10)
	options.Binding = cmp.Or(options.Binding, config.JSONRPC)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, fmt.Errorf("sample agent: %w", err)
	}

	a := &Agent{
		URL:         "http://" + listener.Addr().String(),
		options:     options,
		store:       newStore(options.Forgetful),
		pushConfigs: push.NewInMemoryStore(),
		pusher:      push.NewHTTPPushSender(&push.HTTPSenderConfig{Timeout: 10 * time.Second, AllowPrivateNetworks: true}),
	}
	a.closed, a.stop = context.WithCancel(log.AttachLogger(context.Background(), discardLog))
	a.Require(options.Credential)
	a.direct = a.newHandler()
	routes, err := a.routes(faultInjector{RequestHandler: a.newHandler(), agent: a})
	if err != nil {
		a.stop()
		_ = listener.Close()
		return nil, err
	}

	a.server = &http.Server{
		Handler:           routes,
		Protocols:         new(http.Protocols),
		ReadHeaderTimeout: time.Minute,
		BaseContext:       func(net.Listener) context.Context { return a.closed },
		ErrorLog:          slog.NewLogLogger(slog.DiscardHandler, slog.LevelError),
	}
	a.server.Protocols.SetHTTP1(true)
	a.server.Protocols.SetUnencryptedHTTP2(true)
	go func() { _ = a.server.Serve(listener) }()
	return a, nil
}

func (a *Agent) newHandler() a2asrv.RequestHandler {
	options := []a2asrv.RequestHandlerOption{a2asrv.WithTaskStore(a.store), a2asrv.WithLogger(discardLog)}
	if a.options.Push {
		options = append(options, a2asrv.WithPushNotifications(a.pushConfigs, a.pusher))
	}
	return a2asrv.NewHandler(executor{a}, options...)
}

// Close stops the agent, and drops any call in flight.
func (a *Agent) Close() {
	_ = a.server.Close()
	a.stop()
}

// HangAll makes every call that arrives from now on wait until its caller gives
// up. The card is still served.
func (a *Agent) HangAll(hang bool) { a.hanging.Store(hang) }

// Require replaces the credential that calls must bring, as a rotation would.
func (a *Agent) Require(credential Credential) { a.credential.Store(&credential) }

// task returns the task with this id, or nil.
func (a *Agent) task(id a2a.TaskID) *Task {
	found, _ := a.tasks.Load(id)
	t, _ := found.(*Task)
	return t
}
