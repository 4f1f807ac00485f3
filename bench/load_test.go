//go:build unix

package bench

import (
	"fmt"
	"math"
	"slices"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/useby/useby/internal/a2a/sampleagent"
	"github.com/useby/useby/shared/api"
)

const (
	// clients is how many registrations are in flight at the most.
	clients = 32
	// mainAgent is the name of the agent whose cancels are timed.
	mainAgent = "main"
	// firstLook is long enough for useby to have had its first look at a task, so
	// that this part of its work is neither left out nor mixed up with the deadline.
	firstLook = 6 * time.Second
)

// subject is an agent on a2a-go's own server, in the benchmark's process.
type subject struct {
	*sampleagent.Agent
	name string
}

func startSubject(b *testing.B, name string) subject {
	a, err := sampleagent.Start(sampleagent.Options{})
	check(b, err)
	b.Cleanup(a.Close)
	return subject{a, name}
}

// configFor returns useby.yaml with every default. No contender has to read a card.
func configFor(agents ...subject) string {
	text := "agents:\n"
	for _, a := range agents {
		text += fmt.Sprintf("  %s: {url: %q, endpoint: {url: %q}, policy: fresh}\n", a.name, a.URL, a.Endpoint.URL)
	}
	return text
}

// job is a task that works until it is told otherwise.
type job struct {
	*sampleagent.Task
	agent    string
	deadline time.Time
}

func (s subject) newJobs(b *testing.B, n int) []*job {
	jobs := make([]*job, n)
	for i := range jobs {
		task, err := s.NewTask(b.Context(), sampleagent.Script{})
		check(b, err)
		jobs[i] = &job{Task: task, agent: s.name}
	}
	return jobs
}

// load says when the job at each place in a list is registered, and when it is due.
type load func(i int) (registerAt, deadline time.Time)

// together registers jobs as fast as they are taken, all with one deadline.
func together(deadline time.Time) load {
	return func(int) (time.Time, time.Time) { return time.Time{}, deadline }
}

// steady registers jobs at a rate from now on, each with the same time to live. The
// deadlines keep to that rate even if the contender cannot.
func steady(perSecond int, ttl time.Duration) load {
	began := time.Now()
	return func(i int) (time.Time, time.Time) {
		at := began.Add(time.Duration(i) * time.Second / time.Duration(perSecond))
		return at, at.Add(ttl)
	}
}

// all registers jobs, and returns how long it took.
func (register registrar) all(b *testing.B, jobs []*job, when load) time.Duration {
	began := time.Now()
	senders, ctx := errgroup.WithContext(b.Context())
	senders.SetLimit(clients)
	for i, j := range jobs {
		at, deadline := when(i)
		// useby keeps time in milliseconds.
		j.deadline = deadline.Truncate(time.Millisecond)
		waitUntil(at)
		senders.Go(func() error {
			return register(ctx, api.Registration{
				Agent: j.agent, TaskID: j.ID, ContextID: j.ContextID, UsefulBy: j.deadline,
				CreatedAt: createdAt(j.deadline),
			})
		})
	}
	check(b, senders.Wait())
	return time.Since(began)
}

// leadFor returns how far off a deadline must be for n jobs to be registered before it.
func leadFor(n int, each time.Duration) time.Duration { return each*time.Duration(n)*5/4 + firstLook }

// before registers jobs with one deadline, and sees that all are in ahead of it.
func (register registrar) before(b *testing.B, jobs []*job, deadline time.Time) {
	register.all(b, jobs, together(deadline))
	if time.Until(deadline) < time.Second {
		b.Fatal("registering took far longer than the warm-up foretold, and ran into the deadline; is the machine busy?")
	}
}

// createdAt is left to the contender, unless it has fallen so far behind that the deadline would come first.
func createdAt(deadline time.Time) time.Time {
	if time.Until(deadline) > firstLook/2 {
		return time.Time{}
	}
	return deadline.Add(-firstLook)
}

// warmUp has a contender cancel a few tasks, so that no figure counts a cold start or a
// new connection. It returns how long a registration took, with all the clients at work.
func (register registrar) warmUp(b *testing.B, a subject, n int) (each time.Duration) {
	for range 2 {
		jobs := a.newJobs(b, n)
		each = register.all(b, jobs, together(time.Now())) / time.Duration(n)
		awaitCancels(b, jobs)
	}
	return each
}

// delays are sorted.
type delays []time.Duration

// awaitCancels returns the time from each deadline to its first CancelTask, as the agent saw it.
func awaitCancels(b *testing.B, jobs []*job) (late delays) {
	await(b, "every task's cancel", func() bool {
		for _, j := range jobs[len(late):] {
			cancels := j.Cancels()
			if len(cancels) == 0 {
				return false
			}
			late = append(late, cancels[0].Sub(j.deadline))
		}
		return true
	})
	slices.Sort(late)
	return late
}

// percentile returns milliseconds, by the nearest rank.
func (l delays) percentile(p float64) float64 {
	return l[int(math.Ceil(p/100*float64(len(l))))-1].Seconds() * 1000
}

func (l delays) show(b *testing.B) {
	early, _ := slices.BinarySearch(l, 0)
	show(b, float64(early), "early")
	show(b, l.percentile(50), "p50-ms")
	show(b, l.percentile(99), "p99-ms")
	show(b, l.percentile(100), "worst-ms")
}
