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

// ErrNoPush is returned by SetPush when the agent does not support push notifications, so
// a retry will not help. Compare it with ==.
var ErrNoPush = &task.Fault{Kind: task.FaultErrorReply, Text: "the agent does not support push notifications"}

// PushURL implements sweep.Session.
func (s *Session) PushURL(id string) string {
	if !s.agent.Push || s.agent.pushURL == "" {
		return ""
	}
	return s.agent.pushURL + id
}

// SetPush asks the agent to notify url of the task's changes, with token. It keeps the
// sender's configurations, and replaces one with the same configID. Look at the task in
// the same session first. Otherwise an id such as "a/b" is not sent on a binding where the
// agent might misread it.
func (s *Session) SetPush(ctx context.Context, ref sweep.TaskRef, configID, url, token string) *task.Fault {
	r, failed := s.do(ctx, call{
		ref: ref, kind: mutation, optional: true, fallback: tokenOnlyPush,
		build: func(ctx context.Context, client a2aclient.Transport, with params) error {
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
	// Agents without push fail in many ways, so the card decides.
	undeclared := r != nil && r.card != nil && !r.card.Push && failed.kind == task.FaultErrorReply
	if failed.code == reply.PushNotSupported || r.unsupported(failed) || undeclared {
		return ErrNoPush
	}
	return failed.fault()
}
