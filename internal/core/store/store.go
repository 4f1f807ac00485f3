// Package store says what useby needs from the place where it keeps tasks. It also
// holds what every store shares: the record's encoding, its index key, and wake-ups.
//
// Packages aws/dynamo and local/bolt implement Store, and testkit/storetest checks that
// an implementation keeps the promises below.
package store

import (
	"context"
	"errors"
	"iter"

	"github.com/useby/useby/internal/core/task"
	"github.com/useby/useby/shared/api"
)

// The errors that callers tell apart.
var (
	ErrNotFound = errors.New("no such task")
	ErrConflict = errors.New("the task changed since it was read")
	ErrPaused   = errors.New("the agent is paused")
)

// Store keeps records. Its methods are safe to call at once from many goroutines.
type Store interface {
	// Get returns the latest acknowledged copy of a record, or ErrNotFound.
	Get(ctx context.Context, id string) (*task.Record, error)

	// GetAll returns the records that have these ids, in that order, and leaves out those that
	// do not exist. No id may be repeated. A copy may be a little out of date.
	GetAll(ctx context.Context, ids []string) (Page, error)

	// Save writes r if the store still holds r.Version (or no record, for version
	// zero), and otherwise returns ErrConflict. On success the write is durable,
	// its events will reach the store's stream, and MarkSaved has been called.
	// After any other error the write may or may not have happened. So it may after
	// ErrConflict, if its reply was lost and another write followed it.
	Save(ctx context.Context, r *task.Record) error

	// SaveUnlessPaused is Save, except that it writes nothing and returns
	// ErrPaused if r's agent is paused. The check and the write are one atomic operation.
	SaveUnlessPaused(ctx context.Context, r *task.Record) error

	// Due yields the ids of open or cascading records whose SweepAt is until or earlier,
	// roughly earliest first, in work that grows with their number. It may be a little out
	// of date either way. The caller may write to the store between ids.
	Due(ctx context.Context, until task.Time) iter.Seq2[string, error]

	// Soonest reads the same index as Due to its end, with each record's SweepAt as the index
	// has it. Unlike Due it keeps strictly to that order, and yields an error as soon as it
	// cannot. So a caller that stops early knows that what is left is no earlier.
	Soonest(ctx context.Context) iter.Seq2[Entry, error]

	// LatestClosed yields the records that closed with an Indexed outcome at since or later,
	// with the time of closing, latest first. It may be a little out of date. Its work, and
	// that of Soonest, grows only with the entries that the caller takes.
	LatestClosed(ctx context.Context, outcome api.Outcome, since task.Time) iter.Seq2[Entry, error]

	// Scan returns up to limit records in a fixed but meaningless order, starting after a
	// position from an earlier page, or from the beginning if that is empty. It may include
	// records outside the scope. The work for a narrow scope grows only with its records.
	Scan(ctx context.Context, scope Scope, after string, limit int) (Page, error)

	// SetPause records a pause or a resume. Once a pause has returned, no
	// SaveUnlessPaused for that agent succeeds. After an error the change may be Partial.
	SetPause(ctx context.Context, agent string, p Pause) error

	// Pause returns the agent's latest pause or resume, or zero if it had neither.
	Pause(ctx context.Context, agent string) (Pause, error)

	// FinishPause makes a Partial pause or resume hold for all of the agent's tasks, and
	// reports whether there was one. It never undoes a later change.
	FinishPause(ctx context.Context, agent string) (finished bool, err error)

	// Note returns the latest JSON saved under a name, or version zero if there is
	// none. ReadNote is the way to use it.
	Note(ctx context.Context, name string) (data []byte, version int64, err error)

	// SaveNote replaces the note at that version and returns the new one, or else
	// returns ErrConflict.
	SaveNote(ctx context.Context, name string, data []byte, version int64) (int64, error)
}

// Entry is a record's place in an index. A record that moves while the index is read can
// have two, or none.
type Entry struct {
	ID string
	At task.Time
}

// Page is one step of a Scan. It can be short, or empty, without being the last.
type Page struct {
	Records []*task.Record
	// Unreadable holds an error for each record that was passed over as damaged.
	Unreadable []error
	// Next is the position after the page. It is empty at the end.
	Next string
	// Order tells the page's order from any other that the store has.
	Order string
}

// After returns the position just after one of the page's records.
func (p *Page) After(r *task.Record) string { return p.Order + r.ID }

// Add adds a record, or the error from reading it.
func (p *Page) Add(r *task.Record, err error) {
	if err != nil {
		p.Unreadable = append(p.Unreadable, err)
	} else {
		p.Records = append(p.Records, r)
	}
}

// Pause says whether an agent's tasks are safe from every clock, and who said so.
type Pause struct {
	Paused bool      `json:"paused"`
	Caller string    `json:"caller,omitempty"`
	Reason string    `json:"reason,omitempty"`
	At     task.Time `json:"at"`
	// Partial says that the change does not yet hold for all of the agent's tasks.
	Partial bool `json:"-"`
}
