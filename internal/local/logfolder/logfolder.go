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

// Bucket is an eventlog.Bucket in the folder of that name.
type Bucket string

// tempPattern matches the files that are still being written.
const tempPattern = ".draft-*"

// RemoveTempFiles removes the partial files that a crash left. It must not run
// concurrently with Put.
func (b Bucket) RemoveTempFiles() error {
	names, err := fs.Glob(os.DirFS(string(b)), tempPattern)
	for _, name := range names {
		err = errors.Join(err, os.Remove(filepath.Join(string(b), name)))
	}
	return err
}

// Put implements eventlog.Bucket.
func (b Bucket) Put(_ context.Context, key string, data []byte) error {
	path := filepath.Join(string(b), filepath.FromSlash(key))
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	// The temporary file is outside the logs' folders, so that no reader finds it.
	temp, err := os.CreateTemp(string(b), tempPattern)
	if err != nil {
		return err
	}
	defer os.Remove(temp.Name())
	_, err = temp.Write(data)
	if err := errors.Join(err, temp.Sync(), temp.Close()); err != nil {
		return err
	}
	if err := os.Rename(temp.Name(), path); err != nil {
		return err
	}
	// The store deletes the rows once Put returns, so the new directory entries must be on
	// disk too.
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
