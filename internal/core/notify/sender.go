package notify

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/useby/useby/internal/core/secret"
	"github.com/useby/useby/internal/core/store"
)

// timeout limits one attempt, including reading its secret.
const timeout = 15 * time.Second

// Options holds a Sender's destinations and dependencies.
type Options struct {
	Destinations []Destination
	Secrets      secret.Source
	// Store keeps each destination's hold and digests, in a note.
	Store store.Store
	// APIURL goes into the commands that a message offers.
	APIURL string
	// ConsoleURL is the address that "/console/" follows in a message's links. Without it there are none.
	ConsoleURL string
	// Mail sends an email. It is needed only if one of the destinations is the email address.
	// It must not retry, because the Sender could not keep those attempts a second apart.
	Mail func(ctx context.Context, subject, body string) error
	Now  func() time.Time
	Log  *slog.Logger
}

// Sender delivers notifications. It is safe for concurrent use.
type Sender struct {
	Options
	secrets   *secret.Cache
	transport *http.Transport
}

// NewSender returns a Sender, which reads no secret until it needs one.
func NewSender(options Options) *Sender {
	return &Sender{Options: options, secrets: secret.NewCache(options.Secrets, options.Now), transport: newTransport()}
}

// Check reads every destination's secret, and names each that is missing or unusable.
func (s *Sender) Check(ctx context.Context) error {
	var errs []error
	for _, d := range s.Destinations {
		errs = append(errs, s.checkSecret(ctx, d))
	}
	return errors.Join(errs...)
}

// Close drops the idle connections.
func (s *Sender) Close() { s.transport.CloseIdleConnections() }

// job is a delivery that is being handled.
type job struct {
	Delivery
	content
	result Result
}

// Deliver handles a batch for the destination with this ID, and returns a result for each
// delivery, in order. It takes about one timeout at most, and logs each failure. Any number
// of processes may call it at once.
func (s *Sender) Deliver(ctx context.Context, destination string, batch []Delivery) []Result {
	d := Destination{ID: destination}
	index := slices.IndexFunc(s.Destinations, func(d Destination) bool { return d.ID == destination })
	if index >= 0 {
		d = s.Destinations[index]
	}
	all := make([]job, len(batch))
	var valid []*job
	for i, delivery := range batch {
		c, err := decodeContent(delivery.Body)
		all[i] = job{Delivery: delivery, content: c}
		switch j := &all[i]; {
		case err != nil:
			j.giveUp(err.Error())
		case index < 0:
			// It is retried, since a deploy may be about to add it.
			j.fail(errors.New("the destination is not in the configuration"))
		default:
			valid = append(valid, j)
		}
	}
	switch {
	case valid == nil:
	case d.ForPeople():
		s.tellPeople(ctx, d, valid)
	default:
		s.postEach(ctx, d, valid)
	}

	results := make([]Result, len(all))
	for i := range all {
		results[i] = all[i].result
		s.logResult(ctx, d, &all[i])
	}
	return results
}

// postEach sends each event to a webhook in its own request, unless the webhook is on hold.
func (s *Sender) postEach(ctx context.Context, d Destination, jobs []*job) {
	before, err := s.readState(ctx, d)
	// A webhook needs the state only for its hold, so it does not wait for the store.
	s.logStateError(ctx, d, err)
	if now := s.Now(); before.Hold.holds(now) {
		for _, j := range jobs {
			j.wait(Hold, before.Hold.Until, before.Hold, now)
		}
		return
	}

	errs := make([]error, len(jobs))
	var posts sync.WaitGroup
	for i, j := range jobs {
		posts.Go(func() { errs[i] = s.sendWebhook(ctx, d, j.ID, j.Body) })
	}
	posts.Wait()

	now, after := s.Now(), before.Hold
	if after.note(now, errs...); after != before.Hold {
		s.saveOutcome(ctx, d, after, func(st *state) { st.Hold.note(now, errs...) })
	}
	for i, j := range jobs {
		s.forgetRejectedSecret(d, errs[i])
		j.finish(errs[i], Hold, after, now)
	}
}

// finish sets the result of an attempt. whenLimited is the verdict for a 429, which is no
// fault of the delivery's.
func (j *job) finish(err error, whenLimited Verdict, h hold, now time.Time) {
	switch status, _ := statusOf(err); {
	case err == nil:
		j.result = Result{Verdict: Done}
	case status == http.StatusTooManyRequests:
		j.wait(whenLimited, h.Until, h, now)
	case status == http.StatusGone:
		j.giveUp(err.Error())
	default:
		j.fail(err)
	}
}

func (j *job) fail(err error) {
	if j.Attempts+1 >= MaxAttempts {
		j.giveUp(err.Error())
		return
	}
	_, retryAfter := statusOf(err)
	j.result = Result{Verdict: Retry, Wait: max(backoff(j.Attempts+1), retryAfter), Reason: err.Error()}
}

func (j *job) wait(verdict Verdict, until time.Time, h hold, now time.Time) {
	if h.holds(now) && now.Sub(j.QueuedAt) > maxHeld {
		j.giveUp("the destination is still on hold after a day: " + h.Reason)
		return
	}
	j.result = Result{Verdict: verdict, Wait: until.Sub(now)}
}

func (j *job) giveUp(reason string) {
	j.result = Result{Verdict: GiveUp, Reason: reason, Body: j.Body}
}

func (s *Sender) logResult(ctx context.Context, d Destination, j *job) {
	// A failure while useby is shutting down is not the destination's.
	if j.result.Reason == "" || errors.Is(ctx.Err(), context.Canceled) {
		return
	}
	log := s.Log.With("destination", d, "id", j.Task.ID, "eventId", j.ID, "attempt", j.Attempts+1, "error", j.result.Reason)
	if j.result.Verdict == GiveUp {
		log.ErrorContext(ctx, "gave up on a delivery, which is kept for replay")
	} else {
		log.WarnContext(ctx, "a delivery failed, and will be tried again", "in", j.result.Wait.Round(time.Second).String())
	}
}

// forgetRejectedSecret drops the cached secret after a 4xx, since it may have been rotated.
func (s *Sender) forgetRejectedSecret(d Destination, err error) {
	if status, _ := statusOf(err); status/100 == 4 && status != http.StatusTooManyRequests {
		s.secrets.Invalidate(d.secretName())
	}
}
