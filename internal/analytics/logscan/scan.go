// Package logscan streams the rows of both logs out of a data folder or a bucket.
package logscan

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/useby/useby/internal/core/eventlog"
)

// unreadableFolder is where the recorder keeps changes that it could not turn into rows.
const unreadableFolder = "unreadable"

// Window selects the tasks created from Since and before Until, in their state at
// Until. Selecting by end time would bias the durations. A zero time means no bound.
type Window struct {
	Since time.Time `json:"since,omitzero"`
	Until time.Time `json:"until,omitzero"`
}

func (w Window) contains(t time.Time) bool {
	return (w.Since.IsZero() || !t.Before(w.Since)) && (w.Until.IsZero() || t.Before(w.Until))
}

// Times holds a row's times, in Unix milliseconds.
type Times struct{ Created, At int64 }

// Sink receives rows one at a time, in any order, possibly with duplicates. A row and
// its strings are valid only during the call.
type Sink interface {
	Outcome(*eventlog.Outcome, Times)
	Event(*eventlog.Event, Times)
}

// Coverage says what was read, and what could not be.
type Coverage struct {
	Files int `json:"files"`
	// Horizon is the time of the latest row.
	Horizon time.Time `json:"horizon,omitzero"`
	Skipped []Skipped `json:"skipped"`
}

// Skipped is a file that was left out, in whole or in part.
type Skipped struct {
	File string `json:"file"`
	// Rows counts the rows left out, or is zero if the whole file was.
	Rows   int    `json:"rows,omitempty"`
	Reason string `json:"reason"`
}

// Progress is called after each file is read, never concurrently.
type Progress func(done, total int)

type scan struct {
	source Source
	window Window

	mu       sync.Mutex
	sink     Sink
	progress Progress
	coverage Coverage
}

// Scan gives the sink every row in the window. Invalid files and rows are skipped, and
// listed in the Coverage. A failure to fetch a file is an error, because a retry may
// succeed. A file that is compacted during the scan loses no row.
func Scan(ctx context.Context, source Source, window Window, sink Sink, progress Progress) (Coverage, error) {
	s := &scan{source: source, window: window, sink: sink, progress: progress, coverage: Coverage{Skipped: []Skipped{}}}
	keys, err := s.list(ctx)
	if err != nil {
		return Coverage{}, err
	}
	listed := keys
	for len(keys) > 0 {
		gone, err := s.readAll(ctx, keys, len(listed))
		if err == nil {
			keys, err = s.replacements(ctx, gone, listed)
		}
		if err != nil {
			return Coverage{}, err
		}
		listed = append(listed, keys...)
	}
	slices.SortFunc(s.coverage.Skipped, func(a, b Skipped) int { return cmp.Compare(a.File, b.File) })
	return s.coverage, nil
}

// readAll reads files concurrently, and returns those that have gone since they were listed.
func (s *scan) readAll(ctx context.Context, keys []string, total int) (gone []string, _ error) {
	var next atomic.Int64
	group, ctx := errgroup.WithContext(ctx)
	for range min(s.source.Readers(), len(keys)) {
		group.Go(func() error {
			r := newReader(s)
			for i := next.Add(1) - 1; i < int64(len(keys)); i = next.Add(1) - 1 {
				skipped, err := r.read(ctx, keys[i])
				if errors.Is(err, fs.ErrNotExist) {
					s.mu.Lock()
					gone = append(gone, keys[i])
					s.mu.Unlock()
				} else if err != nil {
					return fmt.Errorf("reading %s: %w", keys[i], err)
				}
				s.finish(skipped, total)
			}
			return nil
		})
	}
	err := group.Wait()
	return gone, err
}

func (s *scan) list(ctx context.Context) (keys []string, _ error) {
	// List events first, so that a task that closes during the listing has its outcome listed.
	for _, folder := range []string{eventlog.Events, eventlog.Outcomes, unreadableFolder} {
		from, to := "", folder+"0" // "0" follows "/".
		if !s.window.Since.IsZero() {
			from = folder + "/dt=" + s.window.Since.UTC().Format(time.DateOnly)
		}
		if !s.window.Until.IsZero() {
			to = folder + "/dt=" + s.window.Until.Add(-1).UTC().Format(time.DateOnly) + "0"
		}
		found, err := s.source.List(ctx, folder, from, to)
		if err != nil {
			return nil, err
		}
		keys = append(keys, found...)
	}
	return keys, nil
}

func (s *scan) finish(skipped *Skipped, total int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if skipped != nil {
		s.coverage.Skipped = append(s.coverage.Skipped, *skipped)
	}
	s.coverage.Files++
	s.progress(s.coverage.Files, total)
}

// isPartition reports whether a folder is a daily partition, such as dt=2030-01-02.
func isPartition(name string) bool {
	_, err := time.Parse("dt="+time.DateOnly, name)
	return err == nil
}

// checkKey returns why a key is not a log file's, or "" if it is one.
func checkKey(key string) string {
	parts := strings.Split(key, "/")
	if parts[0] == unreadableFolder {
		return "the recorder could not read this change, so its events are in neither log"
	}
	if name := parts[len(parts)-1]; !strings.HasSuffix(name, eventlog.Suffix) || name[0] == '.' || name[0] == '_' {
		return "it is not named as a log's files are"
	}
	if !isPartition(parts[1]) {
		return "it is not in a dt=YYYY-MM-DD folder"
	}
	return ""
}
