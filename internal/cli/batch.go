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
	"reflect"
	"unicode/utf8"

	"github.com/useby/useby/internal/humanize"
	"github.com/useby/useby/internal/input/strictjson"
	"github.com/useby/useby/internal/input/textfile"
	"github.com/useby/useby/shared/api"
)

// batchBytes keeps a batch under the API's 1 MiB.
const batchBytes = 1000 << 10

// entry is a line of a file of registrations.
type entry struct {
	line, size   int
	registration api.Registration
}

// registerFile reads the whole file first, so that one it cannot read registers nothing.
// once sends every line with Once, so that running the file again undoes no release.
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
		counts[r.explain(fmt.Sprintf("%s:%d", path, entries[i].line), entries[i].registration, results[i])]++
	}
	if err != nil {
		err = fmt.Errorf("stopped at line %d; it is safe to run this again: %w", entries[len(results)].line, err)
	} else if n := counts[lineFailed]; n > 0 {
		err = fmt.Errorf("%d of %s failed; it is safe to run this again", n, humanize.Count(len(entries), "task"))
	}
	if r.asJSON {
		return errors.Join(r.out.json(api.BatchResults{Results: results}), err)
	}
	r.out.say(bold, "Registered %s.", humanize.Count(counts[lineRegistered], "task"))
	if n := counts[lineKnown]; n > 0 {
		r.out.say(plain, "%s had been registered already.", humanize.Count(n, "task"))
	}
	if n := counts[lineDropped]; n > 0 {
		r.out.say(yellow, "Left alone %s that useby no longer watches. To watch one again, register it without --file.", humanize.Count(n, "task"))
	}
	return err
}

// lineResult is what became of a line.
type lineResult int

const (
	lineRegistered lineResult = iota
	lineKnown
	lineDropped
	lineFailed
)

// explain tells the user of a line whose task is not watched as the line asks.
func (r *remote) explain(place string, asked api.Registration, result api.BatchResult) lineResult {
	switch t := result.Task; {
	case t == nil:
		r.err.say(red, "%s: %v", place, result.Error)
		return lineFailed
	case result.Status == http.StatusCreated:
		return lineRegistered
	case t.Outcome.Dropped():
		r.err.say(yellow, "%s: left alone: it was %s %s, and is not watched", place, t.Outcome, ago(t.ClosedAt, r.now()))
		return lineDropped
	}
	if conflict := asked.Conflict(*result.Task); conflict != nil && asked.Once {
		r.err.say(yellow, "%s: left alone: %v", place, conflict)
	}
	return lineKnown
}

// registerEntries returns a result for each entry, up to a batch that fails as a whole.
func (r *remote) registerEntries(ctx context.Context, entries []entry, once bool) ([]api.BatchResult, error) {
	defer r.err.status("")
	results := []api.BatchResult{}
	for len(results) < len(entries) {
		r.err.progress(len(results), len(entries), 0)
		var batch []api.Registration
		size := 0
		for _, e := range entries[len(results):] {
			if size += e.size; len(batch) == api.MaxBatch || size > batchBytes && len(batch) > 0 {
				break
			}
			e.registration.Once = e.registration.Once || once
			batch = append(batch, e.registration)
		}
		answered, err := r.api.RegisterBatch(ctx, batch)
		if err != nil {
			return results, err
		}
		for _, result := range answered {
			if once {
				result = withConflict(entries[len(results)].registration, result)
			}
			results = append(results, result)
		}
	}
	return results, nil
}

// withConflict gives a line the 409 that it would have got, had Once not been added to it.
func withConflict(asked api.Registration, result api.BatchResult) api.BatchResult {
	if !asked.Once && result.Status == http.StatusOK && result.Task != nil {
		if conflict := asked.Conflict(*result.Task); conflict != nil {
			return api.BatchResult{Status: conflict.Status, Error: conflict}
		}
	}
	return result
}

func readEntries(name string, in io.Reader) (entries []entry, err error) {
	data, err := io.ReadAll(in)
	savedAsUTF8 := utf8.Valid(data)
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
		registration, err := readRegistration(line, savedAsUTF8)
		if err != nil {
			return nil, fmt.Errorf("%s:%d: %w; nothing was registered", name, i+1, err)
		}
		sent, err := json.Marshal(registration)
		if err != nil {
			return nil, fmt.Errorf("%s:%d: %w", name, i+1, err)
		}
		entries = append(entries, entry{i + 1, len(sent), registration})
	}
	return entries, nil
}

func readRegistration(line []byte, savedAsUTF8 bool) (registration api.Registration, err error) {
	switch {
	case bytes.ContainsRune(line, 0):
		return registration, errLineZeroBytes
	case !savedAsUTF8 && bytes.ContainsRune(line, utf8.RuneError):
		// This is invalid UTF-8, or the U+FFFD that replaced invalid UTF-16.
		return registration, errLineNotUTF8
	case !json.Valid(line) || line[0] != '{':
		return registration, errors.New(`each line must be one JSON object, such as {"agent": "quotes", "taskId": "7f3c"}`)
	}
	err = strictjson.Decode(line, reflect.ValueOf(&registration).Elem())
	return registration, err
}
