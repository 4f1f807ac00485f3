package store

import (
	"context"
	"encoding/json"
	"fmt"
)

// Note is a small value that processes share about an agent, as a store held it.
type Note[T any] struct {
	Value T

	store   Store
	name    string
	version int64
}

// ReadNote returns the named note, with a zero Value if it was never saved.
func ReadNote[T any](ctx context.Context, s Store, name string) (*Note[T], error) {
	data, version, err := s.Note(ctx, name)
	n := &Note[T]{store: s, name: name, version: version}
	if err == nil && version != 0 {
		err = json.Unmarshal(data, &n.Value)
	}
	if err != nil {
		return nil, fmt.Errorf("reading note %q: %w", name, err)
	}
	return n, nil
}

// Save stores the Value, or returns ErrConflict if another was saved meanwhile.
func (n *Note[T]) Save(ctx context.Context) error {
	data, err := json.Marshal(n.Value)
	if err != nil {
		return err
	}
	version, err := n.store.SaveNote(ctx, n.name, data, n.version)
	if err != nil {
		return fmt.Errorf("saving note %q: %w", n.name, err)
	}
	n.version = version
	return nil
}
