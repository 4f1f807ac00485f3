package client_test

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/useby/useby/internal/config"
	"github.com/useby/useby/internal/core/control"
	"github.com/useby/useby/internal/core/store"
	"github.com/useby/useby/internal/core/task"
	"github.com/useby/useby/internal/core/wallclock"
	"github.com/useby/useby/internal/httpapi"
	"github.com/useby/useby/internal/local/bolt"
	"github.com/useby/useby/shared/api"
	"github.com/useby/useby/shared/client"
	"github.com/useby/useby/shared/internal/inmemory"
	"github.com/useby/useby/shared/policy"
)

// network leads to useby's real API on a real store, with nothing sweeping.
type network struct {
	*testing.T
	control *control.Control
	useby   http.Handler
	// faults befall the next requests, one each.
	faults []fault
}

type fault func(*network, *http.Request) (*http.Response, error)

func (*network) Schedule(context.Context, store.Wakeup) error { return nil }

func (n *network) RoundTrip(request *http.Request) (*http.Response, error) {
	if len(n.faults) > 0 {
		next := n.faults[0]
		n.faults = n.faults[1:]
		return next(n, request)
	}
	return n.deliver(request).Result(), nil
}

func (n *network) deliver(request *http.Request) *httptest.ResponseRecorder {
	answer := httptest.NewRecorder()
	n.useby.ServeHTTP(answer, request.WithContext(httpapi.WithCaller(request.Context(), "sender")))
	return answer
}

func (n *network) check(err error) {
	n.Helper()
	if err != nil {
		n.Fatal(err)
	}
}

func newNetwork(t *testing.T) *network {
	inmemory.AdvanceClock()
	n := &network{T: t}
	file, err := bolt.Open(filepath.Join(t.TempDir(), "db"))
	n.check(err)
	t.Cleanup(func() { n.check(file.Close()) })
	cfg, err := config.Parse("useby.yaml", []byte(`agents: {quotes: {url: "https://quotes.example.com"}}`))
	n.check(err)
	log := slog.New(slog.DiscardHandler)
	n.control = control.New(cfg, store.NewTasks(file, n, wallclock.System{}, log), wallclock.System{}, log)
	n.useby = httpapi.New(n.control, log)
	return n
}

var (
	quote   = api.Registration{Agent: "quotes", TaskID: "7", Policy: "fresh", TTL: policy.Duration(time.Hour)}
	quoteID = task.ID("quotes", "", "7")
)

func release(n *network) {
	_, err := n.control.Release(n.Context(), quoteID, "")
	n.check(err)
}

func makeDurable(n *network) {
	_, err := n.control.Reapply(n.Context(), quoteID, api.Reapplication{Policy: "durable"})
	n.check(err)
}

// replyLost lets a request take effect, and others act before the next attempt.
func replyLost(meanwhile ...func(*network)) fault {
	return func(n *network, request *http.Request) (*http.Response, error) {
		n.deliver(request)
		for _, act := range meanwhile {
			act(n)
		}
		return nil, io.ErrUnexpectedEOF
	}
}

func rejected(status int) fault {
	return func(*network, *http.Request) (*http.Response, error) {
		return &http.Response{StatusCode: status, Body: http.NoBody}, nil
	}
}

func notConnected(*network, *http.Request) (*http.Response, error) {
	return nil, &net.OpError{Op: "dial", Err: syscall.ECONNREFUSED}
}

// registrars register one task by each route.
var registrars = map[string]func(*network, *client.Client) (api.Task, error){
	"alone": func(n *network, useby *client.Client) (api.Task, error) {
		got, _, err := useby.Register(n.Context(), quote)
		return got, err
	},
	"in a batch": func(n *network, useby *client.Client) (api.Task, error) {
		batch := []api.Registration{{Agent: "quotes", TaskID: "other"}, quote}
		results, err := useby.RegisterBatch(n.Context(), batch)
		n.check(err)
		if batch[1].Once || results[0].Error != nil {
			n.Errorf("the batch is now %+v, and its other task got %v", batch, results[0].Error)
		}
		if r := results[1]; r.Error != nil && r.Status == r.Error.Status && r.Task == nil {
			return api.Task{}, r.Error
		}
		return *results[1].Task, nil
	},
}

func TestARetriedRegistration(t *testing.T) {
	registered := func(change func(*api.Registration)) func(*network) {
		return func(n *network) {
			r := quote
			change(&r)
			n.check(n.control.Register(n.Context(), r).Err)
		}
	}
	released := func(n *network) {
		registered(func(*api.Registration) {})(n)
		release(n)
	}
	shorter := registered(func(r *api.Registration) { r.TTL /= 2 })
	for name, c := range map[string]struct {
		before func(*network)
		faults []fault
		// outcome is the stored task's afterwards, and empty if that is watched.
		outcome api.Outcome
		err     error
	}{
		"a lost reply":                   {faults: []fault{replyLost()}},
		"a release in between stands":    {faults: []fault{replyLost(release)}, outcome: api.OutcomeReleased},
		"and past a later refusal":       {faults: []fault{replyLost(release), notConnected}, outcome: api.OutcomeReleased},
		"a reapply in between":           {faults: []fault{replyLost(makeDurable)}},
		"a first attempt starts anew":    {before: released},
		"as does one whose reply's lost": {before: released, faults: []fault{replyLost()}},
		"and one after none arrived":     {before: released, faults: []fault{notConnected, rejected(429)}},
		"one that was not stored fails":  {before: released, faults: []fault{rejected(503)}, outcome: api.OutcomeReleased, err: api.ErrConflict},
		"another deadline":               {before: shorter, err: api.ErrConflict},
		"another deadline, on a retry":   {before: shorter, faults: []fault{replyLost()}, err: api.ErrConflict},
		"another policy, on a retry": {
			before: registered(func(r *api.Registration) { r.Policy = "default" }), faults: []fault{rejected(503)}, err: api.ErrConflict,
		},
	} {
		for route, register := range registrars {
			t.Run(name+"/"+route, func(t *testing.T) {
				synctest.Test(t, func(t *testing.T) {
					n := newNetwork(t)
					if c.before != nil {
						c.before(n)
						<-time.After(time.Second)
					}
					useby, err := client.New(t.Context(), inmemory.URL, client.Options{Transport: n})
					n.check(err)
					n.faults = c.faults
					got, err := register(n, useby)
					if !errors.Is(err, c.err) || err == nil && got.Outcome != c.outcome {
						t.Errorf("got outcome %q and error %v, want %q and %v", got.Outcome, err, c.outcome, c.err)
					}
					if stored, err := n.control.Get(t.Context(), quoteID); err != nil || stored.Outcome != c.outcome {
						t.Errorf("the stored task has outcome %q (%v), want %q", stored.Outcome, err, c.outcome)
					}
				})
			})
		}
	}
}
