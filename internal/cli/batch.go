package cli

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"unicode/utf8"

	"github.com/useby/useby/internal/humanize"
	"github.com/useby/useby/internal/input/strictjson"
	"github.com/useby/useby/internal/input/textfile"
	"github.com/useby/useby/shared/api"
)

// maxBatchBytes keeps a batch under the API's limit of 1 MiB.
const maxBatchBytes = 1000 << 10

// entry is one line of a file of registrations.
type entry struct {
	line int
	// size is the length of the registration as it is sent.
	size         int
	registration api.Registration
}

// registerFile parses the whole file first, so that a file with a bad line registers nothing.
// once sets Once on every line, so that running the file again does not undo a release.
func (r *remote) registerFile(ctx context.Context, path string, once bool) error {
	in := r.in
	if path == "-" {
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
	if err != nil {
		return err
	}

	results, err := r.registerEntries(ctx, entries, once)
	counts := map[lineResult]int{}
	for i := range results {
		counts[r.reportLine(fmt.Sprintf("%s:%d", path, entries[i].line), entries[i].registration, results[i])]++
	}
	if err != nil {
		err = fmt.Errorf("stopped at line %d; it is safe to run this again: %w", entries[len(results)].line, err)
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
		r.err.printLine(red, "%s: %v", location, result.Error)
		return lineFailed
	case result.Status == http.StatusCreated:
		return lineRegistered
	case t.Outcome.Dropped():
		r.err.printLine(yellow, "%s: left alone: it was %s %s, and is not watched", location, t.Outcome, ago(t.ClosedAt, r.now()))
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
			return results, err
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

func readEntries(name string, in io.Reader) (entries []entry, err error) {
	data, err := io.ReadAll(in)
	if err == nil {
		data, err = textfile.Decode(data)
	}
	if err != nil {
		return nil, fmt.Errorf("reading %s: %w", name, err)
	}
	for i, line := range bytes.Split(data, []byte("\n")) {
		if line = bytes.TrimSpace(line); len(line) == 0 {
			continue
		}
		registration, err := readRegistration(line)
		if err != nil {
			return nil, fmt.Errorf("%s:%d: %w; nothing was registered", name, i+1, err)
		}
		encoded, err := json.Marshal(registration)
		if err != nil {
			return nil, fmt.Errorf("%s:%d: %w", name, i+1, err)
		}
		entries = append(entries, entry{i + 1, len(encoded), registration})
	}
	return entries, nil
}

func readRegistration(line []byte) (registration api.Registration, err error) {
	switch {
	case bytes.ContainsRune(line, 0):
		return registration, errLineZeroBytes
	case !utf8.Valid(line):
		return registration, errLineNotUTF8
	case !json.Valid(line) || line[0] != '{':
		return registration, errors.New(`each line must be one JSON object, such as {"agent": "quotes", "taskId": "7f3c"}`)
	}
	err = strictjson.Decode(line, &registration)
	// U+FFFD marks text that was damaged. A label can bear that, but an id would name no task.
	if err == nil && strings.ContainsRune(registration.TaskID, utf8.RuneError) {
		err = errLineNotUTF8
	}
	return registration, err
}
