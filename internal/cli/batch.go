package cli

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"

	"github.com/useby/useby/internal/explain"
	"github.com/useby/useby/internal/humanize"
	"github.com/useby/useby/shared/api"
)

// maxBatchBytes keeps a batch under the API's limit of 1 MiB.
const maxBatchBytes = 1000 << 10

// registerFile parses the whole file first, so that a file with a bad entry registers nothing.
// once sets Once on every entry, so that running the file again does not undo a release.
func (r *remote) registerFile(ctx context.Context, path string, once bool) error {
	in, piped := r.in, path == "-"
	if piped {
		path = "standard input"
	} else {
		file, err := os.Open(path)
		if err != nil {
			return err
		}
		defer file.Close()
		in = file
	}
	entries, err := interruptible(ctx, func() ([]entry, error) { return readEntries(path, in) })
	if piped && errors.Is(err, errNoEntries) {
		// The program before it in the pipe may simply have had nothing to register.
		r.err.printLine(yellow, "%s", err)
	} else if err != nil {
		return err
	}

	results, err := r.registerEntries(ctx, entries, once)
	counts := map[lineResult]int{}
	for i := range results {
		counts[r.reportLine(entries[i].location, entries[i].registration, results[i])]++
	}
	if err != nil {
		err = fmt.Errorf("stopped at %s; it is safe to run this again: %w", entries[len(results)].location, err)
	} else if n := counts[lineFailed]; n > 0 {
		err = fmt.Errorf("%d of %s failed; it is safe to run this again", n, humanize.Count(len(entries), "task"))
	}
	if r.asJSON {
		return errors.Join(r.out.printJSON(api.BatchResults{Results: results}), err)
	}
	r.out.printLine(bold, "Registered %s.", humanize.Count(counts[lineRegistered], "task"))
	if n := counts[lineAlreadyRegistered]; n > 0 {
		r.out.printLine(plain, "%s had been registered already.", humanize.Count(n, "task"))
	}
	if n := counts[lineDropped]; n > 0 {
		r.out.printLine(yellow, "Left alone %s that useby no longer watches. To watch one again, register it without --file.", humanize.Count(n, "task"))
	}
	return err
}

// lineResult classifies the result of one line, for the summary.
type lineResult int

const (
	lineRegistered lineResult = iota
	lineAlreadyRegistered
	lineDropped
	lineFailed
)

// reportLine classifies a line's result, and warns if its task is not watched as requested.
func (r *remote) reportLine(location string, requested api.Registration, result api.BatchResult) lineResult {
	switch t := result.Task; {
	case t == nil:
		r.err.printLine(red, "%s: %v", location, explainUnknownParent(result.Error))
		return lineFailed
	case result.Status == http.StatusCreated:
		return lineRegistered
	case t.Outcome.Dropped():
		r.err.printLine(yellow, "%s: left alone: it was %s %s, and is not watched", location, t.Outcome, explain.Ago(t.ClosedAt, r.now()))
		return lineDropped
	}
	if conflict := requested.Conflict(*result.Task); conflict != nil && requested.Once {
		r.err.printLine(yellow, "%s: left alone: %v", location, conflict)
	}
	return lineAlreadyRegistered
}

// registerEntries sends the entries in batches. If a whole batch fails, it returns the
// results so far with the error.
func (r *remote) registerEntries(ctx context.Context, entries []entry, once bool) ([]api.BatchResult, error) {
	defer r.err.setStatusLine("")
	results := []api.BatchResult{}
	for len(results) < len(entries) {
		r.err.showProgress(len(results), len(entries), 0)
		var batch []api.Registration
		size := 0
		for _, e := range entries[len(results):] {
			if size += e.size; len(batch) == api.MaxBatch || size > maxBatchBytes && len(batch) > 0 {
				break
			}
			e.registration.Once = e.registration.Once || once
			batch = append(batch, e.registration)
		}
		batchResults, err := r.api.RegisterBatch(ctx, batch)
		if err != nil {
			return results, explainUnknownParent(err)
		}
		for _, result := range batchResults {
			if once {
				result = withConflict(entries[len(results)].registration, result)
			}
			results = append(results, result)
		}
	}
	return results, nil
}

// withConflict restores the 409 that the server left out because registerFile set Once.
func withConflict(requested api.Registration, result api.BatchResult) api.BatchResult {
	if !requested.Once && result.Status == http.StatusOK && result.Task != nil {
		if conflict := requested.Conflict(*result.Task); conflict != nil {
			return api.BatchResult{Status: conflict.Status, Error: conflict}
		}
	}
	return result
}
