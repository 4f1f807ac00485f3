// Package smoke checks a running useby from outside, by following one dummy task from
// its registration to its row in the log.
//
// It cannot cancel a real task, for two independent reasons: the task's id is random,
// and its policy is durable. Its API interface also has no Cancel method.
package smoke

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/useby/useby/internal/analytics/logscan"
	"github.com/useby/useby/shared/api"
)

// API is the part of the client that the test uses.
type API interface {
	Health(context.Context) error
	Agents(context.Context) ([]api.Agent, error)
	Policies(context.Context) ([]api.NamedPolicy, error)
	Register(context.Context, api.Registration) (api.Task, bool, error)
	Task(ctx context.Context, id string) (api.Task, error)
	Release(ctx context.Context, id string, why api.Why) (api.Task, error)
}

// Options says what to check.
type Options struct {
	API API
	// CallAnonymously calls the API with no credential, and returns the HTTP status. It is
	// nil for an API on this machine, which may accept such calls.
	CallAnonymously func(context.Context) (int, error)
	// Agent is the agent to register the task for. The default is the first.
	Agent string
	// Log opens the deployment's log.
	Log func(context.Context) (logscan.Source, error)
	// Email finds the stack's email subscription. It is nil for a deployment that is not on AWS,
	// whose report then has no such part.
	Email func(context.Context) (Subscription, error)
	// Timeout bounds each wait: for the sweep, and for the log.
	Timeout time.Duration
	// OnWait is called at the start of each wait, and OnCheck at the end of each check.
	OnWait  func(what string)
	OnCheck func(Check)
}

// Part is what one check is about.
type Part string

// The parts, in the order that they are checked.
const (
	Access       Part = "access"
	Registration Part = "registration"
	Sweep        Part = "sweep"
	Agent        Part = "agent"
	Release      Part = "release"
	Log          Part = "log"
	Email        Part = "email"
)

// parts holds those that follow the task. Email depends on none of them.
var parts = []Part{Access, Registration, Sweep, Agent, Release, Log}

// Result is how a check ended.
type Result string

// A check is skipped if one that it depends on has failed, or if there is no subscription that
// the caller can check.
const (
	Passed  Result = "passed"
	Failed  Result = "failed"
	Skipped Result = "skipped"
)

// Check is what was found about one part.
type Check struct {
	Part   Part   `json:"part"`
	Result Result `json:"result"`
	Detail string `json:"detail"`
	// Fix says what to do about a failure, or how to make a skipped check run.
	Fix string `json:"fix,omitempty"`
}

func passed(part Part, format string, args ...any) Check {
	return Check{Part: part, Result: Passed, Detail: fmt.Sprintf(format, args...)}
}

func failed(part Part, detail, fix string) Check {
	return Check{Part: part, Result: Failed, Detail: detail, Fix: fix}
}

// Report is the result of a run.
type Report struct {
	Passed bool `json:"passed"`
	// ID is useby's id for the dummy task, if it was registered.
	ID     string  `json:"id,omitempty"`
	Checks []Check `json:"checks"`
}

// Failures returns the parts that failed.
func (r Report) Failures() (failures []string) {
	for _, c := range r.Checks {
		if c.Result == Failed {
			failures = append(failures, string(c.Part))
		}
	}
	return failures
}

type run struct {
	Options
	report Report

	agent    api.Agent
	policies []api.NamedPolicy
	task     api.Task
}

// Run checks each part. It releases its task even if the context is cancelled.
func Run(ctx context.Context, options Options) Report {
	r := &run{Options: options}
	r.check(ctx)
	r.skipTo(len(parts))
	if r.Email != nil && ctx.Err() == nil {
		r.add(checkEmail(r.Email(ctx)))
	}
	r.report.Passed = r.report.Failures() == nil
	return r.report
}

func (r *run) check(ctx context.Context) {
	// An API that accepts anonymous calls fails this check, but the others can still run.
	if r.record(r.access(ctx)); r.policies == nil {
		return
	}
	// Open the log before registering, so that a slow lookup never keeps the task open.
	log := r.watchLog(ctx)
	if r.record(r.register(ctx)) {
		if r.record(r.sweep(ctx)); r.looked() {
			r.record(r.checkAgentReply())
		}
	}
	if r.report.ID != "" && r.record(r.release(ctx)) && ctx.Err() == nil {
		r.record(r.awaitRow(ctx, log))
	}
}

// record adds a check to the report, and says whether it passed.
func (r *run) record(c Check) bool {
	r.skipTo(slices.Index(parts, c.Part))
	r.add(c)
	return c.Result == Passed
}

func (r *run) skipTo(place int) {
	for _, part := range parts[len(r.report.Checks):place] {
		r.add(Check{Part: part, Result: Skipped, Detail: "it rests on a part that failed"})
	}
}

func (r *run) add(c Check) {
	r.report.Checks = append(r.report.Checks, c)
	r.OnCheck(c)
}

// await polls done every second until it returns true or an error, or the timeout passes.
func (r *run) await(ctx context.Context, what string, done func() (bool, error)) (bool, error) {
	r.OnWait(what)
	for limit := time.After(r.Timeout); ; {
		if ok, err := done(); ok || err != nil {
			return ok, err
		}
		select {
		case <-time.After(time.Second):
		case <-limit:
			return done()
		case <-ctx.Done():
			return false, ctx.Err()
		}
	}
}
