// Package memstore is a store in memory that never fails. The simulation puts its
// faults in front of it.
package memstore

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"maps"
	"slices"
	"sync"

	"github.com/useby/useby/internal/core/store"
	"github.com/useby/useby/internal/core/task"
	"github.com/useby/useby/shared/api"
)

// Store is a store.Store. It keeps records in their stored form, so that nothing
// survives a save that a real store would lose.
type Store struct {
	mu      sync.Mutex
	version int64
	tasks   map[string]item
	notes   map[string]item
	pauses  map[string]store.Pause
	stream  []Image
}

type item struct {
	data    []byte
	version int64
	// sweepAt is zero once the sweeper has no work for the task.
	sweepAt task.Time
	parent  string
	// outcome and closedAt are set if the task is in the closed index.
	outcome  api.Outcome
	closedAt task.Time
	// decoded spares all but the first Get the cost of decoding.
	decoded *task.Record
}

// Image is a record of the stream: a task as a write left it, or as it was deleted.
type Image struct {
	Data    []byte
	Removed task.Time
}

// Change reads the image as a recorder would.
func (i Image) Change() (store.Change, error) {
	if i.Removed != 0 {
		return store.DecodeRemoval(i.Data, i.Removed)
	}
	return store.DecodeChange(i.Data)
}

// New returns an empty store.
func New() *Store {
	return &Store{tasks: map[string]item{}, notes: map[string]item{}, pauses: map[string]store.Pause{}}
}

// Get implements store.Store.
func (s *Store) Get(_ context.Context, id string) (*task.Record, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	it, ok := s.tasks[id]
	if !ok {
		return nil, store.ErrNotFound
	}
	if it.decoded == nil {
		var err error
		if it.decoded, err = store.Decode(it.data, it.version); err != nil {
			return nil, err
		}
		s.tasks[id] = it
	}
	return it.decoded.Clone(), nil
}

// GetAll implements store.Store.
func (s *Store) GetAll(ctx context.Context, ids []string) (page store.Page, _ error) {
	for _, id := range ids {
		if r, err := s.Get(ctx, id); !errors.Is(err, store.ErrNotFound) {
			page.Add(r, err)
		}
	}
	return page, nil
}

// Save implements store.Store.
func (s *Store) Save(_ context.Context, r *task.Record) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.save(r)
}

// SaveUnlessPaused implements store.Store.
func (s *Store) SaveUnlessPaused(_ context.Context, r *task.Record) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.pauses[r.Agent].Paused {
		return store.ErrPaused
	}
	return s.save(r)
}

func (s *Store) save(r *task.Record) error {
	if s.tasks[r.ID].version != r.Version { // safeguard: version
		return store.ErrConflict
	}
	data, err := store.Encode(r)
	if err != nil {
		return err
	}
	s.version++
	it := item{data: data, version: s.version, parent: r.Parent.ID()}
	if r.NeedsSweeper() {
		it.sweepAt = store.SweepAt(r)
	}
	if store.Indexed(r.End.Outcome) {
		it.outcome, it.closedAt = r.End.Outcome, r.ClosedAt()
	}
	s.tasks[r.ID] = it
	if store.HasNewEvents(r) {
		s.stream = append(s.stream, Image{Data: data})
	}
	store.MarkSaved(r, it.version)
	return nil
}

// Delete removes a task, as DynamoDB's TTL does.
func (s *Store) Delete(id string, at task.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if it, ok := s.tasks[id]; ok {
		delete(s.tasks, id)
		s.stream = append(s.stream, Image{Data: it.data, Removed: at})
	}
}

// Stream returns every deletion so far, and every write that added events.
func (s *Store) Stream() []Image {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clip(s.stream)
}

// Due implements store.Store, as of the call.
func (s *Store) Due(_ context.Context, until task.Time) iter.Seq2[string, error] {
	s.mu.Lock()
	defer s.mu.Unlock()
	var ids []string
	for id, it := range s.tasks {
		if it.sweepAt != 0 && it.sweepAt <= until {
			ids = append(ids, id)
		}
	}
	slices.SortFunc(ids, func(a, b string) int {
		return cmp.Or(cmp.Compare(s.tasks[a].sweepAt, s.tasks[b].sweepAt), cmp.Compare(a, b))
	})
	return func(yield func(string, error) bool) {
		for _, id := range ids {
			if !yield(id, nil) {
				return
			}
		}
	}
}

// Soonest implements store.Store, as of the call.
func (s *Store) Soonest(context.Context) iter.Seq2[store.Entry, error] {
	return each(slices.All(s.index(func(it item) (task.Time, bool) { return it.sweepAt, it.sweepAt != 0 })))
}

// LatestClosed implements store.Store, as of the call.
func (s *Store) LatestClosed(_ context.Context, outcome api.Outcome, since task.Time) iter.Seq2[store.Entry, error] {
	return each(slices.Backward(s.index(func(it item) (task.Time, bool) { return it.closedAt, it.outcome == outcome && it.closedAt >= since })))
}

// index returns the tasks that have a place in an index, earliest first.
func (s *Store) index(place func(item) (task.Time, bool)) (entries []store.Entry) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for id, it := range s.tasks {
		if at, ok := place(it); ok {
			entries = append(entries, store.Entry{ID: id, At: at})
		}
	}
	slices.SortFunc(entries, func(a, b store.Entry) int { return cmp.Or(cmp.Compare(a.At, b.At), cmp.Compare(a.ID, b.ID)) })
	return entries
}

func each(entries iter.Seq2[int, store.Entry]) iter.Seq2[store.Entry, error] {
	return func(yield func(store.Entry, error) bool) {
		for _, entry := range entries {
			if !yield(entry, nil) {
				return
			}
		}
	}
}

// AnyDue reports whether any task has work for a sweeper, now or later.
func (s *Store) AnyDue() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, it := range s.tasks {
		if it.sweepAt != 0 {
			return true
		}
	}
	return false
}

// Scan implements store.Store.
func (s *Store) Scan(_ context.Context, scope store.Scope, after string, limit int) (page store.Page, _ error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, id := range slices.Sorted(maps.Keys(s.tasks)) {
		if id <= after || scope.Parent != "" && scope.Parent != s.tasks[id].parent {
			continue
		}
		if len(page.Records) == limit {
			page.Next = after
			break
		}
		r, err := store.Decode(s.tasks[id].data, s.tasks[id].version)
		if err != nil {
			return page, err
		}
		if scope.Parent != "" || !scope.Narrow() || scope.Open && r.Open() || !scope.Open && r.End.Outcome == scope.Outcome && r.ClosedAt() >= scope.ClosedSince {
			page.Records, after = append(page.Records, r), id
		}
	}
	return page, nil
}

// SetPause implements store.Store.
func (s *Store) SetPause(_ context.Context, agent string, p store.Pause) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.pauses[agent] = p
	return nil
}

// Pause implements store.Store.
func (s *Store) Pause(_ context.Context, agent string) (store.Pause, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.pauses[agent], nil
}

// FinishPause implements store.Store. A pause is one write here, so none is partial.
func (*Store) FinishPause(context.Context, string) (bool, error) { return false, nil }

// Note implements store.Store.
func (s *Store) Note(_ context.Context, name string) ([]byte, int64, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.notes[name].data, s.notes[name].version, nil
}

// SaveNote implements store.Store.
func (s *Store) SaveNote(_ context.Context, name string, data []byte, version int64) (int64, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.notes[name].version != version {
		return 0, store.ErrConflict
	}
	s.version++
	s.notes[name] = item{data: data, version: s.version}
	return s.version, nil
}
