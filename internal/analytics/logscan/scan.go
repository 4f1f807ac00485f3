// Package logscan streams the rows of both logs out of a data folder or a bucket.
package logscan

import (
	"cmp"
	"context"
	"fmt"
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

// Window selects the tasks created from Since and before Until, as they stood at
// Until. Selecting by when tasks ended would favour some durations over others.
// A zero time leaves that side open.
type Window struct {
	Since time.Time `json:"since,omitzero"`
	Until time.Time `json:"until,omitzero"`
}

func (w Window) contains(t time.Time) bool {
	return (w.Since.IsZero() || !t.Before(w.Since)) && (w.Until.IsZero() || t.Before(w.Until))
}

// Times holds a row's times, in Unix milliseconds.
type Times struct{ Created, At int64 }

// Sink takes rows one at a time, in no set order, and some of them twice. A row
// and its strings last only as long as the call.
type Sink interface {
	Outcome(*eventlog.Outcome, Times)
	Event(*eventlog.Event, Times)
}

// Coverage says what was read, and what could not be.
type Coverage struct {
	Files int `json:"files"`
	// Horizon is the time of the latest row, and so as far as the logs can see.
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

// Progress is told how many files have been read, by one goroutine at a time.
type Progress func(done, total int)

type scan struct {
	source Source
	window Window

	mu       sync.Mutex
	sink     Sink
	progress Progress
	coverage Coverage
}

// Scan gives the sink every row in the window. Whatever is not a row is skipped and
// named, but a failure to reach a file is an error, since a retry may mend it.
func Scan(ctx context.Context, source Source, window Window, sink Sink, progress Progress) (Coverage, error) {
	s := &scan{source: source, window: window, sink: sink, progress: progress, coverage: Coverage{Skipped: []Skipped{}}}
	keys, err := s.list(ctx)
	if err != nil {
		return Coverage{}, err
	}
	var next atomic.Int64
	group, ctx := errgroup.WithContext(ctx)
	for range min(source.Readers(), len(keys)) {
		group.Go(func() error {
			r := newReader(s)
			for i := next.Add(1) - 1; i < int64(len(keys)); i = next.Add(1) - 1 {
				skipped, err := r.read(ctx, keys[i])
				if err != nil {
					return fmt.Errorf("reading %s: %w", keys[i], err)
				}
				s.finish(skipped, len(keys))
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return Coverage{}, err
	}
	slices.SortFunc(s.coverage.Skipped, func(a, b Skipped) int { return cmp.Compare(a.File, b.File) })
	return s.coverage, nil
}

func (s *scan) list(ctx context.Context) (keys []string, _ error) {
	// Events go first. In a live log, a task that closes meanwhile then has its outcome.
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

// isPartition reports whether a folder is named as a day of a log.
func isPartition(name string) bool {
	_, err := time.Parse("dt="+time.DateOnly, name)
	return err == nil
}

// checkKey says why a key is not that of a log's file, if it is not.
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
