package compact

import (
	"bytes"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/useby/useby/internal/core/eventlog"
)

const (
	monday  = "events/dt=2026-03-02/"
	tuesday = "events/dt=2026-03-03/"
	day     = 24 * time.Hour
)

// wednesday is when the tests begin, with two days finished.
var wednesday = time.Date(2026, time.March, 4, 2, 0, 0, 0, time.UTC)

type storedFile struct {
	data     []byte
	rows     []string
	modified time.Time
}

// fixture is a bucket in memory, with a clock. It fails the test if a file is deleted while any
// of its rows is in no other file that has existed for Grace.
type fixture struct {
	*testing.T
	limits Limits
	log    bytes.Buffer

	mu    sync.Mutex
	now   time.Time
	files map[string]storedFile
	// written holds every row that was recorded, after its folder.
	written map[string]bool
}

func newFixture(t *testing.T) *fixture {
	return &fixture{
		T: t, limits: Limits{Rows: 10, Sources: 8, Bytes: 1 << 20}, now: wednesday,
		files: map[string]storedFile{}, written: map[string]bool{},
	}
}

func pack(text string) []byte {
	var packed bytes.Buffer
	w, _ := gzip.NewWriterLevel(&packed, gzip.HuffmanOnly)
	_, _ = io.WriteString(w, text) // Writing to a buffer cannot fail.
	_ = w.Close()
	return packed.Bytes()
}

// linesOf returns nothing for a file that is not valid gzip.
func linesOf(file []byte) []string {
	r, err := gzip.NewReader(bytes.NewReader(file))
	if err != nil {
		return nil
	}
	text, err := io.ReadAll(r)
	if err != nil {
		return nil
	}
	return strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' })
}

func row(n int) string { return fmt.Sprintf(`{"v":1,"event_id":"e-%d"}`, n) }

func recordedKey(folder string, second int, content string) string {
	sum := sha256.Sum256([]byte(content))
	return fmt.Sprintf("%s%06d-%x%s", folder, second, sum[:10], eventlog.Suffix)
}

// record adds a file as the recorder would.
func (f *fixture) record(folder string, second int, rows ...string) (key string) {
	text := strings.Join(rows, "\n") + "\n"
	key = recordedKey(folder, second, text)
	f.store(key, pack(text))
	for _, row := range rows {
		f.written[folder+row] = true
	}
	return key
}

// recordDays adds enough files to reach the limits on both rows and sources, with some rows
// in two files.
func (f *fixture) recordDays() *fixture {
	for i := range 7 {
		f.record(monday, 2*i, row(2*i), row(2*i+1), row(2*i+2))
	}
	for i := range 10 {
		f.record(tuesday, 2*i, row(100+i))
	}
	for i := range 3 {
		f.record("outcomes/dt=2026-03-02/", i, row(i))
	}
	return f
}

func (f *fixture) store(key string, data []byte) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.files[key] = storedFile{bytes.Clone(data), linesOf(data), f.now}
}

func (f *fixture) keys(prefix string) []string {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.DeleteFunc(slices.Sorted(maps.Keys(f.files)), func(key string) bool { return !strings.HasPrefix(key, prefix) })
}

func (f *fixture) Put(ctx context.Context, key string, data []byte) error {
	if ctx.Err() == nil {
		f.store(key, data)
	}
	return ctx.Err()
}

func (f *fixture) List(ctx context.Context, prefix, after string) iter.Seq2[eventlog.File, error] {
	return func(yield func(eventlog.File, error) bool) {
		if err := ctx.Err(); err != nil {
			yield(eventlog.File{}, err)
			return
		}
		for _, key := range f.keys(prefix) {
			f.mu.Lock()
			file, ok := f.files[key]
			f.mu.Unlock()
			if ok && key > after && !yield(eventlog.File{Key: key, Size: int64(len(file.data)), Modified: file.modified}, nil) {
				return
			}
		}
	}
}

func (f *fixture) Get(ctx context.Context, key string) ([]byte, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	file, ok := f.files[key]
	if !ok {
		return nil, fs.ErrNotExist
	}
	return file.data, ctx.Err()
}

func (f *fixture) Delete(ctx context.Context, keys []string) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	var rows []string
	for _, key := range keys {
		for _, row := range f.files[key].rows {
			rows = append(rows, folderOf(key)+row)
		}
		delete(f.files, key)
	}
	old := f.rowsIn(func(file storedFile) bool { return f.now.Sub(file.modified) >= Grace })
	for _, row := range rows {
		if old[row] == 0 {
			f.Errorf("after deleting %q, no file older than the grace period holds %s", keys, row)
		}
	}
	return nil
}

// rowsIn counts the copies of each row in some of the logs' files.
func (f *fixture) rowsIn(selected func(storedFile) bool) map[string]int {
	rows := map[string]int{}
	for key, file := range f.files {
		if isLogFile(key) && selected(file) {
			for _, row := range file.rows {
				rows[folderOf(key)+row]++
			}
		}
	}
	return rows
}

func isLogFile(key string) bool {
	_, ok := rankOf(key)
	return ok
}

func (f *fixture) wantEveryRow() {
	f.Helper()
	got := slices.Sorted(maps.Keys(f.rowsIn(func(storedFile) bool { return true })))
	if want := slices.Sorted(maps.Keys(f.written)); !slices.Equal(got, want) {
		f.Fatalf("the logs hold\n%q, want\n%q", got, want)
	}
}

// wantCompact checks that each day has every row, and at most one file that is not full.
func (f *fixture) wantCompact() {
	f.Helper()
	f.wantEveryRow()
	seen := map[string]bool{}
	for _, key := range f.keys("") {
		if rank, ok := rankOf(key); ok && rank != full {
			if seen[folderOf(key)] {
				f.Fatalf("not compact: %q", f.keys(folderOf(key)))
			}
			seen[folderOf(key)] = true
		}
	}
}

func (f *fixture) runOn(ctx context.Context, bucket Bucket) (Result, error) {
	c := New(bucket, slog.New(slog.NewTextHandler(&f.log, nil)))
	c.Limits = f.limits
	return c.Run(ctx, f.now)
}

// runAfter lets time pass, and then runs the compactor.
func (f *fixture) runAfter(wait time.Duration) Result {
	f.Helper()
	f.now = f.now.Add(wait)
	result, err := f.runOn(f.Context(), f)
	if err != nil {
		f.Fatal(err)
	}
	return result
}

// runForDays runs the compactor twice a day.
func (f *fixture) runForDays(days int) {
	f.Helper()
	for range 2 * days {
		f.runAfter(day / 2)
	}
}

// hooked is a bucket that calls step before and after each call. An error from it is the
// call's, so a write can fail either without or after taking effect.
type hooked struct {
	Bucket
	step func(call string) error
}

func (h hooked) around(call string, do func() error) error {
	err := h.step(call)
	if err == nil {
		err = do()
	}
	if err == nil {
		err = h.step("done")
	}
	return err
}

func (h hooked) Put(ctx context.Context, key string, data []byte) error {
	return h.around("put "+key, func() error { return h.Bucket.Put(ctx, key, data) })
}

// Delete takes a step for each file, because S3 can delete some and not others.
func (h hooked) Delete(ctx context.Context, keys []string) error {
	for _, key := range keys {
		if err := h.around("delete "+key, func() error { return h.Bucket.Delete(ctx, []string{key}) }); err != nil {
			return err
		}
	}
	return nil
}

func (h hooked) Get(ctx context.Context, key string) ([]byte, error) {
	if err := h.step("get " + key); err != nil {
		return nil, err
	}
	return h.Bucket.Get(ctx, key)
}

func (h hooked) List(ctx context.Context, prefix, after string) iter.Seq2[eventlog.File, error] {
	if err := h.step("list " + prefix); err != nil {
		return func(yield func(eventlog.File, error) bool) { yield(eventlog.File{}, err) }
	}
	return h.Bucket.List(ctx, prefix, after)
}
