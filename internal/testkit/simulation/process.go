package simulation

import (
	"context"
	"errors"
	"log/slog"
	"strconv"
	"time"

	"github.com/useby/useby/internal/core/control"
	"github.com/useby/useby/internal/core/store"
	"github.com/useby/useby/internal/core/sweep"
	"github.com/useby/useby/internal/testkit/simulation/oracle"
)

var (
	errCrashed     = errors.New("the process has crashed")
	errUnavailable = errors.New("the service is unavailable")
)

// process is one of useby's processes, with its own clock and memory. After a crash its
// goroutines run to their end, but nothing that they do has any effect.
type process struct {
	*simulator
	name string
	// clockOffset is how far its clock is ahead of the true time.
	clockOffset time.Duration
	dead        bool
	frozenUntil time.Time

	control    *control.Control
	sweeper    *sweep.Sweeper
	semaphores map[string]*semaphore
	// cardsRead says which agents' cards it has read.
	cardsRead map[string]bool
	// replacement is the process that was started when this one crashed.
	replacement *process
}

func (s *simulator) newProcess(name string) *process {
	p := &process{simulator: s, name: name, clockOffset: s.between(0, s.plan.skew) - s.plan.skew/2, semaphores: map[string]*semaphore{}, cardsRead: map[string]bool{}}
	if p.clockOffset != 0 {
		s.count("a clock is skewed")
	}
	log := slog.New(slog.NewTextHandler(logWriter{s}, nil))
	tasks := store.NewTasks(faultyStore{s.table}, fakeQueues{}, p, log)
	p.control, p.sweeper = control.New(s.config, tasks, p, log).For("caller"), sweep.New(tasks, fakeAgents{}, p, log)
	return p
}

// Now implements wallclock.Clock.
func (p *process) Now() time.Time { return time.Now().Add(p.clockOffset) }

// SleepUntil implements wallclock.Clock.
func (p *process) SleepUntil(ctx context.Context, t time.Time) error {
	if wait := t.Sub(p.Now()); wait > 0 {
		j := takeTurn(ctx, "sleep until "+t.String())
		j.sleep(wait)
		return j.resume(ctx)
	}
	return nil
}

// logWriter collects the logs of useby's processes.
type logWriter struct{ *simulator }

func (d logWriter) Write(line []byte) (int, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.logged = append(d.logged, line...)
	return len(line), nil
}

// job is one invocation of a process. The fakes find it in their context.
type job struct {
	*process
	number int
	label  string
	began  time.Time
	// readFailed says that one of its reads of a task has failed.
	readFailed bool
	// request is nil unless a caller is being served.
	request *oracle.Request
	// sessions holds the job's latest session with each task, by useby's id.
	sessions map[string]*oracle.Session
}

type jobKey struct{}

// invoke starts a job, and calls done with its result. The process may crash between the job's
// last call and its reply.
func (p *process) invoke(limit time.Duration, work func(context.Context, *job) error, done func(*job, error)) {
	for p.dead {
		p = p.replacement
	}
	p.jobsStarted++
	p.running++
	j := &job{process: p, number: p.jobsStarted, label: p.name + "#" + strconv.Itoa(p.jobsStarted), began: time.Now(), sessions: map[string]*oracle.Session{}}
	p.after(time.Until(p.frozenUntil), func() {
		go func() {
			ctx, stop := context.WithTimeout(context.WithValue(context.Background(), jobKey{}, j), limit)
			defer stop()
			err := work(ctx, j)
			j.waitForTurn(j.number, "")
			j.sleep(j.latency())
			if j.maybeCrash(); j.dead {
				err = errCrashed
			}
			j.running--
			done(j, err)
		}()
	})
}

// takeTurn begins every call to a fake. It returns the context's job once that has the turn.
func takeTurn(ctx context.Context, name string) *job {
	j := ctx.Value(jobKey{}).(*job)
	j.waitForTurn(j.number, name)
	return j
}

func (j *job) maybeCrash() {
	if !j.dead && j.inject(crash, j.label) {
		j.dead, j.replacement = true, j.newProcess(j.name)
	}
}

// resume is called after a wait. It may freeze the process, and returns an error if the job
// cannot continue.
func (j *job) resume(ctx context.Context) error {
	if !j.dead && j.inject(freeze, j.label) {
		j.frozenUntil = time.Now().Add(j.faultDelay())
	}
	for time.Now().Before(j.frozenUntil) {
		j.sleep(time.Until(j.frozenUntil))
	}
	return j.check(ctx)
}

func (j *job) check(ctx context.Context) error {
	if j.dead {
		return errCrashed
	}
	return ctx.Err()
}

// networkDelay waits for one trip to or from AWS. The given fault makes the trip slow.
func (j *job) networkDelay(slow fault) {
	wait := j.latency()
	if j.inject(slow, j.label) {
		wait = j.faultDelay()
	}
	j.sleep(wait)
}

// call makes a request to AWS, which act carries out. A request that was sent is carried out
// even if its sender has crashed or timed out.
func (j *job) call(ctx context.Context, act func() error) error {
	j.maybeCrash()
	if err := j.check(ctx); err != nil {
		return err
	}
	j.networkDelay(slowRequest)
	result := errUnavailable
	if !j.inject(throttled, j.label) {
		result = act()
	}
	j.networkDelay(slowReply)
	if err := j.resume(ctx); err != nil {
		return err
	}
	return result
}

// write is like call, for a request that changes something. It may report failure and still
// take effect.
func (j *job) write(ctx context.Context, act func() error) error {
	return j.call(ctx, func() error {
		if j.inject(writeAppliedLate, j.label) {
			j.running++
			j.after(j.faultDelay(), func() {
				_ = act() // The sender has already been given an error.
				j.running--
			})
			return errUnavailable
		}
		err := act()
		if err == nil && j.inject(replyLost, j.label) {
			return errUnavailable
		}
		return err
	})
}
