package sweep

import (
	"context"
	"crypto/rand"
	"errors"

	"github.com/useby/useby/internal/core/store"
	"github.com/useby/useby/internal/core/task"
)

// pushConfigID keeps useby's push configuration apart from the sender's, and lets a
// retry replace it.
const pushConfigID = "useby"

// saveAndAskForPush saves a record, and then asks the agent to push the task's
// changes. The token must be valid before the agent has it, since the agent may use
// it at once. If useby dies between the two, the task is polled as usual.
func (s *Sweeper) saveAndAskForPush(ctx context.Context, session Session, r *task.Record, url string) error {
	token := rand.Text()
	r.IssuePushToken(token)
	if err := s.tasks.Save(ctx, r); err != nil {
		return err
	}
	fault := session.SetPush(ctx, refOf(r), pushConfigID, url, token)
	session.Close()
	if fault == nil {
		return nil
	}
	s.log.WarnContext(ctx, "push notifications were not set up; looks go on without them", "id", r.ID, "agent", r.Agent, "error", fault)
	if fault.Kind == task.FaultErrorReply {
		return nil
	}
	r.RetryPush()
	if err := s.tasks.Save(ctx, r); !errors.Is(err, store.ErrConflict) {
		return err
	}
	return nil
}
