package compact

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"
)

func TestSourcesAreDeletedOnlyAfterTheGracePeriod(t *testing.T) {
	f := newFixture(t).recordDays()
	for _, step := range []struct {
		wait time.Duration
		want Result
	}{
		{0, Result{Written: 5, Waiting: 5}},
		{Grace - time.Second, Result{Waiting: 5}},
		{time.Second, Result{Deleted: 20}},
		{day, Result{}},
	} {
		if got := f.runAfter(step.wait); got != step.want {
			t.Errorf("after %s: got %+v, want %+v", step.wait, got, step.want)
		}
		f.wantEveryRow()
	}
	f.wantCompact()
}

func TestADayIsLeftUntilAnHourAfterItsEnd(t *testing.T) {
	f := newFixture(t)
	f.record(tuesday, 1, row(1))
	f.record(tuesday, 2, row(2))
	f.now = time.Date(2026, time.March, 4, 0, 59, 59, 0, time.UTC).In(time.FixedZone("east", 12*3600))
	if early, due := f.runAfter(0), f.runAfter(time.Second); early.Written != 0 || due.Written != 1 {
		t.Errorf("got %+v, and then %+v", early, due)
	}
}

func TestRowsAreKeptByteForByte(t *testing.T) {
	f := newFixture(t)
	rows := []string{
		`{"v":2,"event_id":{"changed":true},"big":12345678901234567890.10}`,
		` { "event_id" : "\u00e9é<>" } ` + "\r",
		`{"event_id":"same","n":1}`,
		`{"event_id":"same","n":2}`,
	}
	f.store(recordedKey(monday, 1, "a"), pack(rows[0]+"\n\n"+rows[1]))
	f.store(recordedKey(monday, 2, "b"), slices.Concat(pack(rows[2]+"\n"), pack(rows[3]+"\n"+rows[0]+"\n")))
	f.runForDays(1)
	keys := f.keys(monday)
	if len(keys) != 1 || !slices.Equal(f.files[keys[0]].rows, rows) {
		t.Errorf("%q holds %q", keys, f.files[keys[0]].rows)
	}
}

func TestLateRowsDoNotMakeADayGrow(t *testing.T) {
	f := newFixture(t)
	f.limits.Rows = 20
	for i := range 50 {
		f.record(monday, 50-i, row(i))
		f.runAfter(day)
		f.runAfter(Grace)
		f.wantCompact()
	}
	if keys := f.keys(monday); len(keys) != 3 {
		t.Errorf("50 rows are in %q", keys)
	}
}

func TestARowThatArrivesDuringTheGracePeriodIsKept(t *testing.T) {
	f := newFixture(t).recordDays()
	f.runAfter(0)
	late := f.record(monday, 3, row(1), row(999))
	if f.runAfter(Grace); !slices.Contains(f.keys(monday), late) {
		t.Fatal("the late file has gone")
	}
	f.runForDays(2)
	f.wantCompact()
}

func TestANewPassDoesNotMergeWhatIsWaiting(t *testing.T) {
	f := newFixture(t).recordDays()
	f.runAfter(day - 2*time.Hour)
	if got := f.runAfter(2 * time.Hour); got != (Result{Waiting: 5}) {
		t.Errorf("got %+v", got)
	}
}

func TestAMergedFileIsBoundedInBytes(t *testing.T) {
	f := newFixture(t)
	f.limits = Limits{Rows: 1e6, Sources: 1e6, Bytes: 200 << 10}
	for i := range 200 {
		var noise strings.Builder
		for range 300 {
			noise.WriteString(rand.Text())
		}
		f.record(monday, i, fmt.Sprintf(`{"event_id":%q}`, noise.String()))
	}
	f.runForDays(1)
	f.wantCompact()
	for _, key := range f.keys(monday) {
		if size := len(f.files[key].data); size > 2*f.limits.Bytes {
			t.Errorf("%s has %d bytes", key, size)
		}
	}
}

func TestWithNothingToDoNoLogFileIsRead(t *testing.T) {
	f := newFixture(t).recordDays()
	f.runForDays(1)
	callsAfter := func(wait time.Duration) (calls []string) {
		f.now = f.now.Add(wait)
		if _, err := f.runOn(t.Context(), hooked{f, func(call string) error { calls = append(calls, call); return nil }}); err != nil {
			t.Fatal(err)
		}
		return calls
	}
	if got := callsAfter(Interval); !slices.Equal(got, []string{"get " + ProgressFile}) {
		t.Errorf("on the same day: %q", got)
	}
	if got := callsAfter(day); !slices.Equal(got, []string{"get " + ProgressFile, "list events/", "list outcomes/", "put " + ProgressFile, "done"}) {
		t.Errorf("on the next day: %q", got)
	}
}

func TestOtherFilesAreLeftAloneAndReportedOnce(t *testing.T) {
	f := newFixture(t).recordDays()
	good := pack(row(500) + "\n")
	garbled := bytes.Clone(good)
	garbled[len(garbled)-6] ^= 1
	damaged := map[string][]byte{
		recordedKey(monday, 1, "cut"):     good[:len(good)-5],
		recordedKey(monday, 3, "garbled"): garbled,
		recordedKey(monday, 5, "empty"):   {},
		recordedKey(monday, 7, "text"):    pack(row(501) + "\nnot JSON\n"),
		recordedKey(monday, 9, "long"):    pack(`{"a":"` + strings.Repeat("x", maxRowSize) + `"}`),
	}
	// Each of these holds only a row that a merged file will hold.
	foreign := []string{monday + "000001-copy.jsonl.gz", monday + "notes.txt", "unreadable/dt=2026-03-02/0.json"}
	for key, data := range damaged {
		f.store(key, data)
	}
	for _, key := range foreign {
		f.store(key, pack(row(1)+"\n"))
	}
	f.runForDays(3)

	for key, data := range damaged {
		if file, ok := f.files[key]; !ok || !bytes.Equal(file.data, data) || strings.Count(f.log.String(), key) != 1 {
			t.Errorf("%s was changed, or not reported once in:\n%s", key, &f.log)
		}
	}
	for _, key := range foreign {
		if _, ok := f.files[key]; !ok {
			t.Errorf("%s has gone", key)
		}
	}
	if strings.Count(f.log.String(), "did not name") != 1 {
		t.Errorf("the log is:\n%s", &f.log)
	}

	for key := range damaged {
		f.store(key, good)
	}
	f.written[monday+row(500)] = true
	f.runForDays(2)
	f.wantCompact()
}

func TestAMergedFileThatLacksRowsProvesNothing(t *testing.T) {
	for name, c := range map[string]struct {
		spoil func(f *fixture, key string)
		fails bool
	}{
		"deleted":   {spoil: func(f *fixture, key string) { delete(f.files, key) }},
		"truncated": {spoil: func(f *fixture, key string) { f.store(key, f.files[key].data[:len(f.files[key].data)-1]) }, fails: true},
		"shortened": {spoil: func(f *fixture, key string) { f.store(key, pack(f.files[key].rows[0])) }},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t).recordDays()
			f.runAfter(0)
			c.spoil(f, f.keys(monday + "merged-full")[0])
			f.now = f.now.Add(Grace)
			if result, err := f.runOn(t.Context(), f); (err != nil) != c.fails || result.Deleted != 15 {
				t.Errorf("got %+v and %v", result, err)
			}
			f.wantEveryRow()
			f.runForDays(2)
			f.wantCompact()
		})
	}
}

func TestProgressIsNotTrusted(t *testing.T) {
	f := newFixture(t)
	// Each of these holds every row of the others.
	keys := []string{f.record(monday, 1, row(1)), f.record(monday, 2, row(1))}
	for _, sum := range []string{"aaaaaaaaaa", "bbbbbbbbbb"} {
		keys = append(keys, mergedKey(monday, full, []byte(sum)))
		f.store(keys[len(keys)-1], pack(row(1)))
	}
	var wrong progress
	for _, key := range keys {
		wrong.Waiting = append(wrong.Waiting, mergedFile{Key: key, Last: "~"})
	}
	data, err := json.Marshal(wrong)
	if err != nil {
		t.Fatal(err)
	}
	f.store(ProgressFile, data)
	if f.runAfter(Grace); !slices.Equal(f.keys(monday), keys[2:]) {
		t.Errorf("left %q", f.keys(monday))
	}

	f.recordDays().store(ProgressFile, []byte("{cut"))
	f.runForDays(1)
	f.wantCompact()
}
