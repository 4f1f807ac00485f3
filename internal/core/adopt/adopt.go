// Package adopt finds an agent's open tasks with ListTasks and registers them, so
// that its operator needs to change no code.
package adopt

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/useby/useby/internal/config"
	"github.com/useby/useby/internal/core/control"
	"github.com/useby/useby/internal/core/store"
	"github.com/useby/useby/internal/core/task"
	"github.com/useby/useby/internal/core/wallclock"
	"github.com/useby/useby/shared/api"
)

// caller is who the events of an adopted task say registered it.
const caller = "adoption"

// maxStall is how long a pass keeps its place at an agent that is busy or out of
// reach. It is longer than any Retry-After that useby obeys.
const maxStall = 15 * time.Minute

// Adopter adopts the tasks of every agent that is configured for it.
type Adopter struct {
	agents  map[string]config.Agent
	lister  Lister
	clock   wallclock.Clock
	log     *slog.Logger
	control *control.Control
}

// New returns an adopter.
func New(cfg *config.Config, tasks *store.Tasks, lister Lister, clock wallclock.Clock, log *slog.Logger) *Adopter {
	return &Adopter{agents: cfg.Agents, lister: lister, clock: clock, log: log, control: control.New(cfg, tasks, clock, log).As(caller)}
}

func (a *Adopter) now() task.Time { return task.At(a.clock.Now()) }

// Run is RunAgent for every agent, side by side.
func (a *Adopter) Run(ctx context.Context, reserve time.Duration) error {
	var running sync.WaitGroup
	failures := make(chan error, len(a.agents))
	for name := range a.agents {
		running.Go(func() { failures <- a.RunAgent(ctx, name, reserve) })
	}
	running.Wait()
	close(failures)
	var all error
	for err := range failures {
		all = errors.Join(all, err)
	}
	return all
}

// RunAgent carries on with a pass over one agent's tasks, or begins one if it is
// time. It stops once less than reserve is left before the context's deadline; its
// place is saved after each page, for the next run in any process.
func (a *Adopter) RunAgent(ctx context.Context, name string, reserve time.Duration) error {
	settings := a.agents[name]
	if settings.AdoptEvery == 0 {
		return nil
	}
	note, err := a.control.Adoption(ctx, name)
	if err != nil {
		return err
	}
	progress := &note.Value
	if progress.Pass == nil {
		// Runs come a little unevenly, and one just short of the period should count.
		every := task.DurationOf(settings.AdoptEvery)
		if a.now().Sub(progress.Began) < every-every/10 {
			return nil
		}
		progress.Began, progress.Pass = a.now(), &control.Pass{States: OpenStates()}
	}
	for progress.Pass != nil {
		if deadline, ok := ctx.Deadline(); ok && deadline.Sub(a.clock.Now()) < reserve {
			return nil
		}
		stalled, err := a.page(ctx, settings, progress)
		if err != nil {
			return fmt.Errorf("adopting the tasks of agent %q: %w", name, err)
		}
		if err := note.Save(ctx); errors.Is(err, store.ErrConflict) {
			// Another process is on the same pass.
			return nil
		} else if err != nil || stalled {
			return err
		}
	}
	return nil
}

// page takes a pass one page further. Trouble with the agent stalls the pass or ends
// it, and an error is useby's own, after which the page is tried again.
func (a *Adopter) page(ctx context.Context, settings config.Agent, progress *control.Adoption) (stalled bool, err error) {
	pass := progress.Pass
	tasks, problem := Next(ctx, a.lister, settings, pass)
	if err := ctx.Err(); err != nil {
		return false, err
	}
	if stall(pass, problem, a.now().Std()) {
		a.log.WarnContext(ctx, "adoption is held up, and will carry on", "agent", settings.Name, "problem", problem.Error())
		return true, nil
	}
	regs := make([]api.Registration, len(tasks))
	for i, t := range tasks {
		regs[i] = Registration(settings.Name, t)
	}
	for _, result := range a.control.RegisterAll(ctx, regs) {
		if _, invalid := errors.AsType[*task.Invalid](result.Err); invalid {
			pass.Skipped++
		} else if result.Err != nil {
			return false, result.Err
		} else if result.Created {
			pass.Adopted++
		}
	}
	if problem == nil && len(pass.States) > 0 {
		return false, nil
	}

	result := pass.Adoption
	result.At = a.now().Std()
	progress.Pass, progress.Last = nil, &result
	if problem != nil {
		result.Problem = problem.Error()
		a.log.WarnContext(ctx, "adoption did not work", "agent", settings.Name, "problem", result.Problem)
	} else if result.Adopted+result.Skipped > 0 {
		a.log.InfoContext(ctx, "adopted tasks", "agent", settings.Name, "open", result.Open, "adopted", result.Adopted, "skipped", result.Skipped)
	}
	return false, nil
}

// stall reports whether a pass should keep its place after a problem. One that began
// again each time would never get past a rate limit. Until a pass ends, its At holds
// when it stalled.
func stall(pass *control.Pass, problem error, now time.Time) bool {
	fault, _ := errors.AsType[*task.Fault](problem)
	retryable := fault != nil && (fault.Kind == task.FaultUnreachable || fault.Kind == task.FaultSkipped || fault.Kind == task.FaultTimeout)
	// At its first page, a pass has no place to lose.
	if !retryable || pass.Pages == 1 {
		pass.At = time.Time{}
		return false
	}
	if pass.At.IsZero() {
		pass.At = now
	}
	return now.Sub(pass.At) < maxStall
}

// Registration returns the registration that adopts a listed task.
func Registration(agentName string, t Listed) api.Registration {
	return api.Registration{Agent: agentName, TaskID: t.TaskID, Adopt: true}
}
