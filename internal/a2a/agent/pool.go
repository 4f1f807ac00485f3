// Package agent makes useby's calls to A2A agents, in either version and over any
// binding. The A2A SDK words each request (compose.go). This package sends it
// (send.go) and judges the answer (judge.go), because the SDK's clients read replies
// of any size, fail on parts that useby has no use for, and lose the HTTP status.
package agent

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awsconfig "github.com/aws/aws-sdk-go-v2/config"

	"github.com/useby/useby/internal/a2a/auth"
	"github.com/useby/useby/internal/config"
	"github.com/useby/useby/internal/core/secret"
	"github.com/useby/useby/internal/core/sweep"
	"github.com/useby/useby/internal/core/task"
)

// Options holds what a Pool takes from its surroundings. The zero value works.
type Options struct {
	// Secrets holds the agents' credentials; the environment by default. The pool
	// puts a cache in front of it, unless it is one.
	Secrets secret.Source
	// AWS gives the identity that sigv4 signs with or assumes a role from; the AWS
	// SDK's default by default. It is called only for an agent that uses sigv4.
	AWS func(context.Context) (aws.Config, error)
	// PushURL, followed by a task's id, is where agents with push are told to send it.
	PushURL string
	// Now is the clock; the machine's by default. Timeouts run on real time.
	Now func() time.Time
	// Dial makes every connection to an agent or its token endpoint. By default
	// they are made directly, or through the proxy that the environment names.
	Dial func(ctx context.Context, network, address string) (net.Conn, error)
}

// Pool is the way to every configured agent. It implements sweep.Agents.
type Pool struct {
	agents map[string]*agent
}

// agent is all that the pool holds for one agent. Agents share nothing that one in
// trouble could use up, bar the spare room for large replies.
type agent struct {
	config.Agent
	now        func() time.Time
	pushURL    string
	credential auth.Credential
	// web carries everything but gRPC, which must have HTTP/2 even without TLS.
	web, grpc *http.Transport
	intake    intake
	gate      gate
	routes    routes
}

// New returns a pool. It calls nobody until it is asked to.
func New(agents map[string]config.Agent, opts Options) *Pool {
	if opts.Secrets == nil {
		opts.Secrets = secret.Env{}
	}
	if opts.AWS == nil {
		opts.AWS = func(ctx context.Context) (aws.Config, error) { return awsconfig.LoadDefaultConfig(ctx) }
	}
	if opts.Now == nil {
		opts.Now = time.Now
	}
	secrets, cached := opts.Secrets.(*secret.Cache)
	if !cached {
		secrets = secret.NewCache(opts.Secrets, opts.Now)
	}

	p := &Pool{agents: map[string]*agent{}}
	spare := make(chan struct{}, sharedLargeReplies)
	for name, settings := range agents {
		a := &agent{
			Agent:   settings,
			now:     opts.Now,
			pushURL: opts.PushURL,
			intake:  intake{own: make(chan struct{}, 1), shared: spare},
			gate:    gate{now: opts.Now, room: settings.MaxConcurrent},
		}
		a.web, a.grpc = newTransports(settings, opts.Dial)
		a.credential = auth.New(settings.Auth, auth.Sources{Secrets: secrets, AWS: opts.AWS, Transport: a.web, Now: opts.Now})
		a.routes = routes{now: opts.Now, timeout: settings.Timeout, find: a.findRoute}
		p.agents[name] = a
	}
	return p
}

// Close drops the pool's connections. Calls in flight are left to end.
func (p *Pool) Close() {
	for _, a := range p.agents {
		a.web.CloseIdleConnections()
		a.grpc.CloseIdleConnections()
	}
}

// Open implements sweep.Agents. The line is a *Line.
func (p *Pool) Open(ctx context.Context, agent string, urgent bool) (sweep.Session, error) {
	line, err := p.open(ctx, agent, urgent)
	if err != nil {
		return nil, err
	}
	return line, nil
}

// WaitForBackoff waits for as long as the agent has asked useby to, and reports whether it
// had asked. It is for a caller who cannot come back later.
func (p *Pool) WaitForBackoff(ctx context.Context, agent string) bool {
	a := p.agents[agent]
	if a == nil {
		return false
	}
	held := a.gate.held()
	if held == nil {
		return false
	}
	select {
	case <-time.After(held.NotBefore.Std().Sub(a.now())):
		return true
	case <-ctx.Done():
		return false
	}
}

func (p *Pool) open(ctx context.Context, name string, urgent bool) (*Session, error) {
	a := p.agents[name]
	if a == nil {
		return nil, &task.Fault{Kind: task.FaultUnconfigured, Text: fmt.Sprintf("agent %q is not in the configuration", name)}
	}
	pass, err := a.gate.enter(ctx, urgent)
	if err != nil {
		return nil, err
	}
	return &Session{agent: a, pass: pass}, nil
}
