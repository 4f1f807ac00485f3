package logfolder

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/useby/useby/internal/testkit/fakelogs"
)

func TestListGetAndDelete(t *testing.T) { fakelogs.CheckBucket(t, Bucket(t.TempDir())) }

func TestOnlyWholeFilesAreLeft(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "data [1]")
	b := Bucket(dir)
	err := errors.Join(
		b.Put(t.Context(), "events/dt=2030-01-02/a", []byte("first")),
		b.Put(t.Context(), "events/dt=2030-01-02/a", []byte("again")),
		os.WriteFile(filepath.Join(dir, ".draft-123"), []byte("cut sh"), 0o600),
		b.RemoveTempFiles(),
	)
	if err != nil {
		t.Fatal(err)
	}
	top, _ := fs.Glob(os.DirFS(dir), "*")
	if data, err := os.ReadFile(filepath.Join(dir, "events", "dt=2030-01-02", "a")); string(data) != "again" || !slices.Equal(top, []string{"events"}) {
		t.Errorf("the file holds %q (%v), and the folder %q", data, err, top)
	}
}
