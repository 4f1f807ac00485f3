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

// process is one of useby's, with a clock and a memory of its own. After a crash
// its goroutines unwind, but nothing that they do has any effect.
type process struct {
	*world
	name string
	// ahead is how far its clock is from the truth.
	ahead       time.Duration
	dead        bool
	frozenUntil time.Time

	control *control.Control
	sweeper *sweep.Sweeper
	gates   map[string]*gate
	// cards says which agents' cards it has read.
	cards map[string]bool
	// successor is the process that was started when this one crashed.
	successor *process
}

func (w *world) newProcess(name string) *process {
	p := &process{world: w, name: name, ahead: w.between(0, w.plan.skew) - w.plan.skew/2, gates: map[string]*gate{}, cards: map[string]bool{}}
	if p.ahead != 0 {
		w.reach("a clock is skewed")
	}
	log := slog.New(slog.NewTextHandler(diary{w}, nil))
	tasks := store.NewTasks(faultyStore{w.table}, queues{}, p, log)
	p.control, p.sweeper = control.New(w.config, tasks, p, log).For("caller"), sweep.New(tasks, agents{}, p, log)
	return p
}

// Now implements wallclock.Clock.
func (p *process) Now() time.Time { return time.Now().Add(p.ahead) }

// SleepUntil implements wallclock.Clock.
func (p *process) SleepUntil(ctx context.Context, t time.Time) error {
	if wait := t.Sub(p.Now()); wait > 0 {
		j := enter(ctx, "sleep until "+t.String())
		j.sleep(wait)
		return j.resume(ctx)
	}
	return nil
}

// diary is where useby's processes log.
type diary struct{ *world }

func (d diary) Write(line []byte) (int, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.logged = append(d.logged, line...)
	return len(line), nil
}

// job is one invocation of a process. Effects find it in their context.
type job struct {
	*process
	number int
	who    string
	// request is nil unless a caller is being served.
	request *oracle.Request
	// visits holds the latest to each task, by useby's id.
	visits map[string]*oracle.Visit
}

type jobKey struct{}

// invoke starts a job, and later tells then how it ended. Its process may crash
// between its last effect and its reply.
func (p *process) invoke(limit time.Duration, work func(context.Context, *job) error, then func(*job, error)) {
	for p.dead {
		p = p.successor
	}
	p.jobs++
	p.running++
	j := &job{process: p, number: p.jobs, who: p.name + "#" + strconv.Itoa(p.jobs), visits: map[string]*oracle.Visit{}}
	p.after(time.Until(p.frozenUntil), func() {
		go func() {
			ctx, stop := context.WithTimeout(context.WithValue(context.Background(), jobKey{}, j), limit)
			defer stop()
			err := work(ctx, j)
			j.queue(j.number, "")
			j.sleep(j.hop())
			if j.mayCrash(); j.dead {
				err = errCrashed
			}
			j.running--
			then(j, err)
		}()
	})
}

// enter begins an effect: it returns the context's job once it has the turn.
func enter(ctx context.Context, name string) *job {
	j := ctx.Value(jobKey{}).(*job)
	j.queue(j.number, name)
	return j
}

func (j *job) mayCrash() {
	if !j.dead && j.strikes(crash, j.who) {
		j.dead, j.successor = true, j.newProcess(j.name)
	}
}

// resume ends a wait, and returns why the job cannot go on, if it cannot.
func (j *job) resume(ctx context.Context) error {
	if !j.dead && j.strikes(freeze, j.who) {
		j.frozenUntil = time.Now().Add(j.delay())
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

// travel waits for one trip to or from AWS, which may be slow in the given way.
func (j *job) travel(slow fault) {
	wait := j.hop()
	if j.strikes(slow, j.who) {
		wait = j.delay()
	}
	j.sleep(wait)
}

// call makes a request of AWS, which act carries out. Once sent, it is carried out
// even if its sender has crashed or given up.
func (j *job) call(ctx context.Context, act func() error) error {
	j.mayCrash()
	if err := j.check(ctx); err != nil {
		return err
	}
	j.travel(slowRequest)
	result := errUnavailable
	if !j.strikes(throttled, j.who) {
		result = act()
	}
	j.travel(slowReply)
	if err := j.resume(ctx); err != nil {
		return err
	}
	return result
}

// write is call for a request that changes something, and whose result may mislead.
func (j *job) write(ctx context.Context, act func() error) error {
	return j.call(ctx, func() error {
		if j.strikes(landsLate, j.who) {
			j.running++
			j.after(j.delay(), func() {
				_ = act() // Nobody is listening any more.
				j.running--
			})
			return errUnavailable
		}
		err := act()
		if err == nil && j.strikes(replyLost, j.who) {
			return errUnavailable
		}
		return err
	})
}
