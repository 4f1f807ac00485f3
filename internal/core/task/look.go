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

// Without returns the snapshot as it would be if the task lacked some parts.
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

// Look is one call to an agent: what it showed, or else its Fault.
type Look struct {
	// Began and At are when the call started and ended, on useby's own clock.
	Began, At Time
	Snapshot
	Fault *Fault
	// Reread says whether the changes that it shows are noise, if PossibleNoise asked for that.
	Reread Reread
	// uncharged is the time since the previous look that was not charged to the state.
	uncharged Duration
}

// Ended reports whether the call showed that the task is over.
func (l Look) Ended() bool { return l.Fault == nil && l.State.Terminal() }
