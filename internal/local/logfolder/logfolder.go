// Package logfolder keeps the logs in a folder on disk.
package logfolder

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
)

// Bucket is a logbook.Bucket in the folder of that name.
type Bucket string

// drafts matches the files that are still being written.
const drafts = ".draft-*"

// Tidy removes the drafts that a crash left. Nobody may be writing to the folder.
func (b Bucket) Tidy() error {
	names, err := fs.Glob(os.DirFS(string(b)), drafts)
	for _, name := range names {
		err = errors.Join(err, os.Remove(filepath.Join(string(b), name)))
	}
	return err
}

// Put implements logbook.Bucket.
func (b Bucket) Put(_ context.Context, key string, data []byte) error {
	path := filepath.Join(string(b), filepath.FromSlash(key))
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	// The draft lies outside the logs, where no reader would take it for a file.
	draft, err := os.CreateTemp(string(b), drafts)
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	_, err = draft.Write(data)
	if err := errors.Join(err, draft.Sync(), draft.Close()); err != nil {
		return err
	}
	if err := os.Rename(draft.Name(), path); err != nil {
		return err
	}
	// The rows leave the store once Put returns, so each new name must be on disk too.
	for dir := filepath.Dir(filepath.FromSlash(key)); ; dir = filepath.Dir(dir) {
		if err := syncFolder(filepath.Join(string(b), dir)); err != nil || dir == "." {
			return err
		}
	}
}

func syncFolder(path string) error {
	if runtime.GOOS == "windows" {
		// Windows cannot sync a folder; NTFS journals the rename.
		return nil
	}
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}
