package task

import "github.com/useby/useby/shared/api"

// Snapshot is all that useby takes from an agent's description of a task.
type Snapshot struct {
	// State is one of the A2A states, never unknown.
	State   api.State
	Digests Digests
	// ArtifactBytes is the size of the artifacts.
	ArtifactBytes int
	// Timestamp is the status's timestamp, if it has one with a zone.
	Timestamp Time
	// ContextID fills in for a registration that gave none.
	ContextID string
}

// Without returns the sight as it would be if the task lacked some parts.
func (s Snapshot) Without(parts Parts) Snapshot {
	for p := range partCount {
		if parts.Has(p) {
			s.Digests[p] = ""
		}
	}
	if parts.Has(PartArtifacts) {
		s.ArtifactBytes = 0
	}
	if parts.Has(PartTimestamp) {
		s.Timestamp = 0
	}
	return s
}

// FaultKind says how a call to an agent failed.
type FaultKind string

// The kinds of fault.
const (
	// FaultNotFound is the agent's own word that it has no such task.
	FaultNotFound FaultKind = "not-found"
	// FaultErrorReply is any other error from the agent, or a reply that holds no
	// readable state of this task.
	FaultErrorReply FaultKind = "answered"
	// FaultTimeout means that the request was sent and no reply came in time.
	FaultTimeout FaultKind = "hung"
	// FaultUnreachable means that the request did not get to the agent: no card,
	// no connection, a gateway's error, or "try again later".
	FaultUnreachable FaultKind = "unreachable"
	// FaultDenied means that useby's credential was rejected or could not be had.
	FaultDenied FaultKind = "denied"
	// FaultSkipped means that no call was made, to spare an agent in trouble.
	FaultSkipped FaultKind = "put-off"
	// FaultUnconfigured means that no call was made, because the agent has left
	// the configuration.
	FaultUnconfigured FaultKind = "unconfigured"
)

// Fault is a failed call to an agent.
type Fault struct {
	Kind FaultKind
	// Text says what happened in useby's own words. It is stored and shown, so it
	// holds no credential and nothing that the agent wrote.
	Text string
	// Fix says what an operator can do about it, if that is known.
	Fix string
	// NotBefore is the earliest time worth calling again, if that is known.
	NotBefore Time
	// InDoubt says that the agent may have done as it was asked all the same, as when
	// the connection broke after the request was sent. A hung call is always in doubt.
	InDoubt bool
}

func (f *Fault) Error() string { return f.Text }

// called reports whether useby tried to call the agent at all.
func (f *Fault) called() bool {
	return f == nil || f.Kind != FaultSkipped && f.Kind != FaultUnconfigured
}

// reached reports whether the agent got the request.
func (f *Fault) reached() bool {
	return f == nil || f.Kind == FaultNotFound || f.Kind == FaultErrorReply || f.Kind == FaultTimeout
}

// mayHaveWorked reports whether the agent may have done as it was asked, or may yet.
func (f *Fault) mayHaveWorked() bool { return f == nil || f.InDoubt || f.Kind == FaultTimeout }

// Look is one call to an agent: what it showed, or else its Fault.
type Look struct {
	// Began and At are when the call started and ended, on useby's own clock.
	Began, At Time
	Snapshot
	Fault *Fault
	// Reread says whether the changes that it shows are noise, if Suspects asked.
	Reread Reread
	// forgiven is the time since the look before that the state was not charged for.
	forgiven Duration
}

// Ended reports whether the call showed that the task is over.
func (l Look) Ended() bool { return l.Fault == nil && l.State.Terminal() }
