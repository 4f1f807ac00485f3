package notify

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net/http"
	"slices"
	"time"

	"github.com/useby/useby/internal/core/secret"
)

// timeout limits one attempt, including reading its secret.
const timeout = 15 * time.Second

// Options holds a Sender's destinations and dependencies.
type Options struct {
	Destinations []Destination
	Secrets      secret.Source
	// APIURL goes into the commands that a message offers.
	APIURL string
	// Mail sends an email. It is needed only if one of the destinations is the email address.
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

// Failure is an attempt that did not deliver.
type Failure struct {
	// Reason holds no secret, and no URL's path or query.
	Reason string
	// Wait is the delay before the next attempt, or zero to give up.
	Wait time.Duration
}

// Attempt makes one attempt, counted from one, at delivering what Encode wrote to the
// destination with this ID. It returns nil once that is done, and logs a failure.
func (s *Sender) Attempt(ctx context.Context, destination string, body []byte, attempt int) *Failure {
	n, err := Decode(body)
	d, permanent := Destination{ID: destination}, err != nil
	if i := slices.IndexFunc(s.Destinations, func(d Destination) bool { return d.ID == destination }); i < 0 {
		// It is retried, since a deploy may be about to add it.
		err = cmp.Or(err, errors.New("the destination is not in the configuration"))
	} else if d = s.Destinations[i]; err == nil {
		err = s.send(ctx, d, n, body)
	}
	if err == nil {
		return nil
	}

	failure := &Failure{Reason: err.Error(), Wait: backoff(attempt)}
	if rejected, ok := errors.AsType[*statusError](err); ok {
		failure.Wait = max(failure.Wait, rejected.retryAfter)
		s.forgetRejectedSecret(d, rejected.status)
	}
	log := s.Log.With("destination", d, "id", n.Task.ID, "eventId", n.ID, "attempt", attempt, "error", failure.Reason)
	switch {
	case errors.Is(ctx.Err(), context.Canceled):
		// useby is shutting down, so this is not logged as a failure.
		return failure
	case permanent || attempt >= MaxAttempts:
		failure.Wait = 0
		log.ErrorContext(ctx, "gave up on a delivery, which is kept for replay")
	default:
		log.WarnContext(ctx, "a delivery failed, and will be tried again", "in", failure.Wait.Round(time.Second).String())
	}
	return failure
}

// forgetRejectedSecret drops the cached secret after a 4xx, since it may have been rotated.
func (s *Sender) forgetRejectedSecret(d Destination, status int) {
	if status/100 == 4 && status != http.StatusTooManyRequests {
		s.secrets.Invalidate(d.secretName())
	}
}
