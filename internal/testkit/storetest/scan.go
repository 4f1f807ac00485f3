package storetest

import (
	"reflect"
	"slices"
	"testing"

	"github.com/useby/useby/internal/core/task"
)

// scan reads pages until the last.
func (s Subject) scan(t *testing.T, after string, limit int) []*task.Record {
	t.Helper()
	var all []*task.Record
	for range 1000 {
		page, err := s.Store.Scan(t.Context(), after, limit)
		must(t, err)
		if len(page.Records) > limit || len(page.Unreadable) > 0 {
			t.Fatalf("a page of at most %d has %d records, and these errors: %v", limit, len(page.Records), page.Unreadable)
		}
		all = append(all, page.Records...)
		if after = page.Next; after == "" {
			return all
		}
	}
	t.Fatal("the scan does not end")
	return nil
}

func scanAll(t *testing.T, s Subject) {
	if got := s.scan(t, "", 10); len(got) > 0 {
		t.Fatalf("an empty store has %v", ids(got))
	}
	all := records(t, "quotes", 20)
	release(all[7])
	s.save(t, all...)
	s.setPause(t, "quotes", true)

	first := s.scan(t, "", 1000)
	for _, want := range all {
		if !slices.ContainsFunc(first, func(got *task.Record) bool { return reflect.DeepEqual(got, want) }) {
			t.Errorf("the scan lacks %+v", want)
		}
	}
	if len(first) != len(all) {
		t.Errorf("the scan has %d records, want %d", len(first), len(all))
	}
	s.save(t, renew(t, all[3], "a write moves nothing"))
	for _, limit := range []int{1, 7, len(all)} {
		if got := ids(s.scan(t, "", limit)); !slices.Equal(got, ids(first)) {
			t.Errorf("in pages of %d:\n%v\nwant\n%v", limit, got, ids(first))
		}
	}
}

func scanFromRecord(t *testing.T, s Subject) {
	s.save(t, records(t, "quotes", 6)...)
	order := ids(s.scan(t, "", 100))
	for i, id := range order {
		if got := ids(s.scan(t, id, 4)); !slices.Equal(got, order[i+1:]) {
			t.Errorf("after %s:\n%v\nwant\n%v", id, got, order[i+1:])
		}
	}
}
