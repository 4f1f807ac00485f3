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
	"github.com/useby/useby/shared/api"
)

// timeout bounds one attempt, the reading of its secret included.
const timeout = 15 * time.Second

// Options says where a Sender sends, and with what.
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

// Sender makes attempts at deliveries. It is safe for concurrent use.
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
	var faults []error
	for _, d := range s.Destinations {
		var err error
		if d.SlackSecret != "" {
			_, err = s.slackURL(ctx, d)
		} else if d.Secret != "" {
			_, err = s.signer(ctx, d)
		}
		faults = append(faults, err)
	}
	return errors.Join(faults...)
}

// Close drops the idle connections.
func (s *Sender) Close() { s.transport.CloseIdleConnections() }

// Failure is an attempt that did not deliver.
type Failure struct {
	// Reason holds no secret, and no URL's path or query.
	Reason string
	// Wait is how long to leave before the next attempt, or zero to give up.
	Wait time.Duration
}

// Attempt makes one attempt, counted from one, at delivering what Encode wrote to the
// destination with this ID. It returns nil once that is done, and logs a failure.
func (s *Sender) Attempt(ctx context.Context, destination string, body []byte, attempt int) *Failure {
	n, err := Decode(body)
	d, hopeless := Destination{ID: destination}, err != nil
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
	if refused, ok := errors.AsType[*refusal](err); ok {
		failure.Wait = max(failure.Wait, refused.wait)
		s.doubtSecret(d, refused.status)
	}
	log := s.Log.With("destination", d, "id", n.Task.ID, "eventId", n.ID, "attempt", attempt, "error", failure.Reason)
	switch {
	case errors.Is(ctx.Err(), context.Canceled):
		// useby is stopping, which is no fault of the destination's.
	case hopeless || attempt >= Attempts:
		failure.Wait = 0
		log.ErrorContext(ctx, "gave up on a delivery, which is kept for replay")
	default:
		log.WarnContext(ctx, "a delivery failed, and will be tried again", "in", failure.Wait.Round(time.Second).String())
	}
	return failure
}

func (s *Sender) send(ctx context.Context, d Destination, n api.Notification, body []byte) error {
	ctx, stop := context.WithTimeout(ctx, timeout)
	defer stop()
	if d.URL != "" {
		header, err := s.headers(ctx, d, n.ID, body)
		if err != nil {
			return err
		}
		return s.post(ctx, d.URL, header, body)
	}

	words := word(n, s.APIURL, s.Now())
	if d.SlackSecret == "" {
		return s.Mail(ctx, words.subject, words.story+"\n"+words.commands)
	}
	address, err := s.slackURL(ctx, d)
	if err != nil {
		return err
	}
	if body, err = words.forSlack(); err != nil {
		return err
	}
	return s.post(ctx, address, http.Header{}, body)
}

// doubtSecret has the next attempt read the secret again, if it may have been replaced.
func (s *Sender) doubtSecret(d Destination, status int) {
	if status/100 == 4 && status != http.StatusTooManyRequests {
		s.secrets.Forget(cmp.Or(d.Secret, d.SlackSecret))
	}
}
