package task

// Cascade is how far a stopped task has got in telling its children. It only makes them
// stop sooner: each child also reads its parent at every look.
type Cascade struct {
	// After is the store's position after the last child that was told.
	After string `json:"after,omitempty"`
}

// Cascading reports whether a closed task has children that are still to be told. It stays
// due until they are, so that wake-ups and the scheduled sweep carry the work through a crash.
func (r *Record) Cascading() bool { return !r.Open() && r.Due != 0 }

// NeedsSweeper reports whether the sweeper still has work for the task, at its due time.
func (r *Record) NeedsSweeper() bool { return r.Open() || r.Cascading() }

// BeginCascade makes a task that has just been stopped due at once.
func (r *Record) BeginCascade() { r.Due = r.ClosedAt() }

// AdvanceCascade notes that the children up to a position were told. An empty one is the end.
func (r *Record) AdvanceCascade(after string, now Time) {
	// A wake-up is known by its due time, so each page needs a new one.
	r.Cascade.After, r.Due = after, max(now, r.Due+1)
	if after == "" {
		r.Due = 0
	}
}

// PostponeCascade backs off after a failure. It gives up once every child has had time for a
// look of its own, so that one that cannot be written does not keep its parent due for good.
func (r *Record) PostponeCascade(now Time) {
	r.Due = now.Add(r.backoff(now, r.ClosedAt(), maxRetry))
	if now.Sub(r.ClosedAt()) > Day {
		r.AdvanceCascade("", now)
	}
}
