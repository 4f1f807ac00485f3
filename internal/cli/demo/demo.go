// Package demo shows useby at work on a sample agent.
package demo

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/useby/useby/internal/a2a/sampleagent"
	"github.com/useby/useby/internal/config"
	"github.com/useby/useby/internal/core/wallclock"
	"github.com/useby/useby/internal/local"
	"github.com/useby/useby/shared/api"
	"github.com/useby/useby/shared/client"
)

const configuration = `agents:
  quotes: {url: %q, policy: quick}
policies:
  quick:
    poll: 1s
    clocks: {ttl: 5s}
`

// scenario is what one task does in the demo.
type scenario struct {
	name, description string
	onCancel          sampleagent.Behaviour
	// finishOn is the event on which the task completes, if it ever does.
	finishOn api.EventType
}

var scenarios = []scenario{
	{name: "fast", description: "finishes in time", finishOn: api.EventStateChanged},
	{name: "stuck", description: "never finishes"},
	{name: "stubborn", description: "refuses to be cancelled, and finishes late", onCancel: sampleagent.Refuse, finishOn: api.EventCancelRefused},
}

// Run starts useby on the data folder dir, and prints what happens to three tasks.
func Run(ctx context.Context, out io.Writer, dir string) (err error) {
	agent, err := sampleagent.Start(sampleagent.Options{})
	if err != nil {
		return err
	}
	defer agent.Close()
	cfg, err := config.Parse("demo", fmt.Appendf(nil, configuration, agent.URL))
	if err != nil {
		return err
	}
	server, err := local.Start(ctx, local.Options{Config: cfg, Dir: dir, Listen: "127.0.0.1:0"})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, server.Close()) }()

	fmt.Fprintf(out, "useby is at %s, and an A2A agent at %s.\n", server.URL, agent.URL)
	fmt.Fprintf(out, "The agent gets three tasks, each with a ttl of 5s:\n\n")
	r := &runner{out: out, began: time.Now()}
	if r.api, err = client.New(ctx, server.URL, client.Options{}); err != nil {
		return err
	}
	for _, p := range scenarios {
		if err := r.add(ctx, agent, p); err != nil {
			return err
		}
	}
	fmt.Fprintln(out)
	if err := r.follow(ctx); err != nil {
		return err
	}
	// Closing writes the last rows.
	if err := server.Close(); err != nil {
		return err
	}
	return r.printOutcomes(dir)
}

type runner struct {
	out   io.Writer
	api   *client.Client
	began time.Time
	tasks []*demoTask
}

type demoTask struct {
	scenario
	id   string
	task *sampleagent.Task
	// printed counts the events that have been printed.
	printed int
}

func (r *runner) add(ctx context.Context, agent *sampleagent.Agent, p scenario) error {
	started, err := agent.NewTask(ctx, sampleagent.Script{OnCancel: p.onCancel})
	if err != nil {
		return err
	}
	registered, _, err := r.api.Register(ctx, api.Registration{
		Agent: "quotes", TaskID: started.ID, ContextID: started.ContextID, Labels: map[string]string{"name": p.name},
	})
	r.tasks = append(r.tasks, &demoTask{scenario: p, id: registered.ID, task: started})
	fmt.Fprintf(r.out, "  %-9s %s\n", p.name, p.description)
	return err
}

// follow prints each event as it happens, until every task is closed.
func (r *runner) follow(ctx context.Context) error {
	for {
		open := false
		for _, tracked := range r.tasks {
			t, err := r.api.Task(ctx, tracked.id)
			if err != nil {
				return err
			}
			open = open || t.Phase != api.PhaseClosed
			for _, e := range t.History[tracked.printed:] {
				fmt.Fprintf(r.out, "%5.1fs  %-9s %-17s %s\n", e.At.Sub(r.began).Abs().Seconds(), tracked.name, e.Type, detail(t, e))
				if e.Type == tracked.finishOn && !tracked.task.State().Terminal() {
					if err := tracked.task.Set(ctx, api.StateCompleted, ""); err != nil {
						return err
					}
				}
			}
			tracked.printed = len(t.History)
		}
		if !open {
			return nil
		}
		if err := (wallclock.System{}).SleepUntil(ctx, time.Now().Add(50*time.Millisecond)); err != nil {
			return err
		}
	}
}

func detail(t api.Task, e api.Event) string {
	switch {
	case e.Type == api.EventRegistered:
		return "deadline " + t.UsefulBy.Local().Format(time.TimeOnly)
	case e.Type == api.EventStateChanged:
		return string(e.State)
	case e.Type == api.EventEscalated:
		return "useby would now send a webhook or an email, if one were configured"
	case e.Type == api.EventClosed && t.Late:
		return fmt.Sprintf("%s: the task is %s, but late", t.Outcome, t.State)
	case e.Type == api.EventClosed:
		return fmt.Sprintf("%s: the task is %s", t.Outcome, t.State)
	}
	return e.Reason
}
