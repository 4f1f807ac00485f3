package local

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"path/filepath"
	"sync"
	"time"

	"github.com/useby/useby/internal/config"
	"github.com/useby/useby/internal/core/notify"
	"github.com/useby/useby/internal/core/secret"
	"github.com/useby/useby/internal/core/store"
	"github.com/useby/useby/internal/local/bolt"
	"github.com/useby/useby/internal/local/outbox"
	"github.com/useby/useby/shared/api"
)

// notifyInterval accounts for most of the delay before an escalation is sent.
const notifyInterval = 500 * time.Millisecond

// notifier replaces the notifier function, its bus and its queues.
type notifier struct {
	reader *bolt.Reader
	outbox *outbox.Outbox
	// defaultConsoleURL is serve.publicUrl as it was at the start, since a reload does not change
	// that. The listening address does not count: it seldom leads a reader's browser here.
	defaultConsoleURL string

	mu     sync.Mutex
	sender *notify.Sender
	// interrupt ends the outbox's current run, so that the next one uses a new sender.
	interrupt context.CancelFunc
}

// openNotifier must run before any job starts. Otherwise the stream could delete records
// before the notifier's reader exists.
func (s *Server) openNotifier(ctx context.Context, cfg *config.Config, dir string) (err error) {
	n := &s.notifier
	n.defaultConsoleURL = cfg.Serve.PublicURL
	if n.sender, err = s.newSender(ctx, cfg, cfg.Serve.Secrets()); err != nil {
		return err
	}
	if n.reader, err = s.store.Reader(ctx, "notifier"); err != nil {
		return err
	}
	n.outbox, err = outbox.Open(filepath.Join(dir, outbox.File), n.sender.Destinations)
	return err
}

// prepareNotifier checks a configuration's destinations and secrets, and changes nothing.
// apply puts them in force. A delivery that it interrupts is made again.
func (s *Server) prepareNotifier(ctx context.Context, cfg *config.Config, secrets secret.Source) (apply func(), err error) {
	sender, err := s.newSender(ctx, cfg, secrets)
	if err != nil {
		return nil, err
	}
	return func() { s.notifier.replaceSender(sender) }, nil
}

func (s *Server) newSender(ctx context.Context, cfg *config.Config, secrets secret.Source) (*notify.Sender, error) {
	sender := notify.NewSender(notify.Options{
		Destinations: notify.Webhooks(cfg), Secrets: secrets, Store: s.store, Now: time.Now, Log: s.log,
		APIURL: s.publicURL, ConsoleURL: cmp.Or(cfg.Console.URL, s.notifier.defaultConsoleURL),
	})
	if err := sender.Check(ctx); err != nil {
		return nil, err
	}
	if cfg.AWS.Email != "" {
		s.log.WarnContext(ctx, "aws.email applies only on AWS, so no email will be sent; escalations go to this log, and to whatever notify lists")
	}
	return sender, nil
}

func (n *notifier) replaceSender(sender *notify.Sender) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.interrupt != nil {
		n.interrupt()
	}
	n.sender = sender
	n.outbox.SetDestinations(sender.Destinations)
}

// deliver runs the outbox until ctx ends, and starts it again for each new sender.
func (n *notifier) deliver(ctx context.Context, log *slog.Logger) {
	for ctx.Err() == nil {
		run, interrupt := context.WithCancel(ctx)
		n.mu.Lock()
		sender := n.sender
		n.interrupt = interrupt
		n.mu.Unlock()
		n.outbox.Run(run, sender, log)
		sender.Close()
	}
}

func (s *Server) startNotifier(ctx context.Context) {
	s.jobs.Go(func() { s.notifier.deliver(ctx, s.log) })
	s.every(ctx, notifyInterval, "queueing notifications", func(ctx context.Context) error {
		return s.notifier.reader.Drain(ctx, func(records [][]byte) error { return s.queueNotifications(ctx, records) })
	})
}

// queueNotifications moves changes from the stream to the outbox.
func (s *Server) queueNotifications(ctx context.Context, records [][]byte) error {
	var all []api.Notification
	for _, record := range records {
		// The recorder logs and saves a record that cannot be read.
		if change, err := store.DecodeChange(record); err == nil {
			all = append(all, notify.Of(change)...)
		}
	}
	skipped, err := s.notifier.outbox.Add(all)
	if err != nil {
		return err
	}
	s.logFailure(ctx, "encoding an event", errors.Join(skipped...))
	for _, n := range all {
		if n.Type == api.EventEscalated {
			s.log.WarnContext(ctx, "a task needs attention", "id", n.Task.ID, "agent", n.Task.Agent, "eventId", n.ID, "clock", n.Clock, "reason", n.Reason)
		}
	}
	return nil
}

// close must be called after the jobs have ended. Pending deliveries resume at the next
// start.
func (n *notifier) close() error { return n.outbox.Close() }
