package task

import (
	"crypto/sha256"
	"crypto/subtle"
	"encoding/base64"
	"slices"
)

// maxPushTries bounds how often an agent is asked to push. Looks go on without it.
const maxPushTries = 3

// Push is the state of a task's push notifications.
type Push struct {
	// Hashes holds a hash of each token that the agent may have been given. Every one
	// stays valid, because some agents fail a task whose push is refused.
	Hashes []string `json:"hashes,omitempty"`
	// Retry says that the last token may not have reached the agent.
	Retry bool `json:"retry,omitempty"`
}

// WantsPush reports whether the agent should now be given a token. The agent must know
// the task, so the latest look must have succeeded.
func (r *Record) WantsPush() bool {
	asked := len(r.Push.Hashes)
	return r.Open() && r.Failures.Since == 0 && (asked == 0 || r.Push.Retry && asked < maxPushTries)
}

// IssuePushToken makes a token valid for this task. Only its hash is kept.
func (r *Record) IssuePushToken(token string) {
	r.Push = Push{Hashes: append(slices.Clone(r.Push.Hashes), hashToken(token))} // safeguard: hashed-token
}

// RetryPush notes that the last token may not have reached the agent.
func (r *Record) RetryPush() { r.Push.Retry = true }

// AcceptsPush reports whether the token is one of this task's.
func (r *Record) AcceptsPush(token string) bool {
	given := []byte(hashToken(token))
	return slices.ContainsFunc(r.Push.Hashes, func(hash string) bool {
		return subtle.ConstantTimeCompare([]byte(hash), given) == 1
	})
}

func hashToken(token string) string {
	sum := sha256.Sum256([]byte(token))
	return base64.RawURLEncoding.EncodeToString(sum[:16])
}
