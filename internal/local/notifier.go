package local

import (
	"context"
	"errors"
	"path/filepath"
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
	sender *notify.Sender
}

// openNotifier must run before any job starts. Otherwise the stream could delete records
// before the notifier's reader exists.
func (s *Server) openNotifier(ctx context.Context, cfg *config.Config, dir string) (err error) {
	n := &s.notifier
	destinations := notify.Webhooks(cfg)
	n.sender = notify.NewSender(notify.Options{Destinations: destinations, Secrets: secret.Env{}, APIURL: s.publicURL, Now: time.Now, Log: s.log})
	if err := n.sender.Check(ctx); err != nil {
		return err
	}
	if cfg.AWS.Email != "" {
		s.log.WarnContext(ctx, "aws.email applies only on AWS, so no email will be sent; escalations go to this log, and to whatever notify lists")
	}
	if n.reader, err = s.store.Reader(ctx, "notifier"); err != nil {
		return err
	}
	n.outbox, err = outbox.Open(filepath.Join(dir, outbox.File), destinations)
	return err
}

func (s *Server) startNotifier(ctx context.Context) {
	s.jobs.Go(func() { s.notifier.outbox.Run(ctx, s.notifier.sender, s.log) })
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
func (n *notifier) close() error {
	n.sender.Close()
	return n.outbox.Close()
}
