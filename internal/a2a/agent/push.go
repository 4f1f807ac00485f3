package agent

import (
	"bytes"
	"context"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/a2aproject/a2a-go/v2/a2aclient"

	"github.com/useby/useby/internal/a2a/loose"
	"github.com/useby/useby/internal/a2a/reply"
	"github.com/useby/useby/internal/core/sweep"
	"github.com/useby/useby/internal/core/task"
)

// ErrNoPush is the fault that SetPush returns, as this very pointer, when the agent
// has no push notifications. Asking again will not help.
var ErrNoPush = &task.Fault{Kind: task.FaultErrorReply, Text: "the agent does not support push notifications"}

// PushURL implements sweep.Session.
func (l *Session) PushURL(id string) string {
	if !l.agent.Push || l.agent.pushURL == "" {
		return ""
	}
	return l.agent.pushURL + id
}

// SetPush asks the agent to notify url of the task's changes, with token. Any
// configuration that the sender set stays, and one with the same configID is replaced.
// Look at the task on the same line first: without that, an id such as "a/b" is not
// sent where the agent might misread it.
func (l *Session) SetPush(ctx context.Context, ref sweep.TaskRef, configID, url, token string) *task.Fault {
	r, failed := l.do(ctx, call{
		ref: ref, kind: change, optional: true, simpler: tokenOnlyPush,
		word: func(ctx context.Context, client a2aclient.Transport, with params) error {
			push := &a2a.PushConfig{Tenant: with.tenant, TaskID: with.id, ID: configID, URL: url, Token: token}
			if !with.using.has(tokenOnlyPush) {
				// Some agents send only the token, and some only this.
				push.Auth = &a2a.PushAuthInfo{Scheme: "Bearer", Credentials: token}
			}
			_, err := client.CreateTaskPushConfig(ctx, nil, push)
			return err
		},
		read: func(format reply.Format, body []byte) *failure {
			if format == (reply.JSON{}) && len(bytes.TrimSpace(body)) > 0 && loose.Parse(body) == nil {
				return unreadable("is not JSON")
			}
			return nil
		},
	})
	if failed == nil {
		return nil
	}
	// Agents without push fail in many ways; then their card settles it.
	undeclared := r != nil && r.card != nil && !r.card.Push && failed.kind == task.FaultErrorReply
	if failed.answer == reply.PushNotSupported || r.lacks(failed) || undeclared {
		return ErrNoPush
	}
	return failed.fault()
}
