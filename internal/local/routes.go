package local

import (
	"net/http"

	"github.com/useby/useby/internal/config"
	"github.com/useby/useby/internal/console"
	"github.com/useby/useby/internal/core/control"
	"github.com/useby/useby/internal/core/wallclock"
	"github.com/useby/useby/internal/httpapi"
	"github.com/useby/useby/internal/local/admission"
)

const mebibyte = 1 << 20

// gates gives each kind of request its own limit, so that a flood of one kind delays no
// other. They outlive a reload, as the requests in flight do.
type gates struct{ batches, registrations, events, lists, reads, changes *admission.Gate }

func (s *Server) newGates() gates {
	gate := func(limit admission.Limit) *admission.Gate {
		return admission.NewGate(limit, s.metrics.Refusals(limit.Kind))
	}
	return gates{
		batches:       gate(admission.Limit{Kind: "batches", Requests: 64, Bytes: 16 * mebibyte, Working: 6}),
		registrations: gate(admission.Limit{Kind: "registrations", Requests: 512, Bytes: 8 * mebibyte, Working: 128}),
		events:        gate(admission.Limit{Kind: "events", Requests: 512, Bytes: 8 * mebibyte, Working: 128}),
		lists:         gate(admission.Limit{Kind: "lists", Requests: 32, Bytes: mebibyte, Working: 2}),
		reads:         gate(admission.Limit{Kind: "reads", Requests: 256, Bytes: mebibyte}),
		changes:       gate(admission.Limit{Kind: "changes", Requests: 256, Bytes: 4 * mebibyte}),
	}
}

// newHandler returns everything that the server serves under one configuration.
func (s *Server) newHandler(cfg *config.Config, access *access) http.Handler {
	api := httpapi.New(control.New(cfg, s.tasks, wallclock.System{}, s.log), s.log)
	mux := http.NewServeMux()
	mux.Handle("POST /v1/tasks/batch", s.gates.batches.Guard(api))
	mux.Handle("POST /v1/tasks", s.gates.registrations.Guard(api))
	mux.Handle("POST /v1/tasks/{id}/events", s.gates.events.Guard(api))
	mux.Handle("GET /v1/tasks", s.gates.lists.Guard(api))
	mux.Handle("GET /v1/summary", s.gates.lists.Guard(api))
	mux.Handle("GET "+metricsPath, s.gates.reads.Guard(s.metricsHandler(cfg)))
	mux.Handle("GET /", s.gates.reads.Guard(api))
	mux.Handle("/", s.gates.changes.Guard(api))
	// These hold no body, and a refusal would do harm: a supervisor may restart a server that
	// fails its health check, and an agent may fail a task whose push fails.
	mux.Handle("GET /healthz", api)
	mux.Handle("POST "+httpapi.PushPath+"{id}", api)
	// This needs no token, so it must not take the place of a request that has one.
	mux.Handle("GET /openapi.json", api)
	// Each of the console's calls waits at its own gate.
	for _, method := range []string{"GET ", "POST "} {
		mux.Handle(method+console.Path, s.console)
	}
	return browsersToConsole(access.middleware(mux))
}
