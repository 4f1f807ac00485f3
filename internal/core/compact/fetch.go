package compact

import (
	"context"
	"errors"
	"io/fs"

	"golang.org/x/sync/errgroup"

	"github.com/useby/useby/internal/core/eventlog"
)

const (
	// maxFileSize is the largest file that is read into memory.
	maxFileSize = 64 << 20
	// The most that is fetched ahead, unless one file is larger.
	groupFiles = 256
	groupBytes = 4 << 20
)

// fetch gives use the content of each file, in order. It leaves out a file that has gone, which
// means that another compactor has deleted it.
func (r *run) fetch(ctx context.Context, files []eventlog.File, use func(eventlog.File, []byte) error) error {
	for len(files) > 0 {
		group := firstGroup(files)
		files = files[len(group):]
		contents, found := make([][]byte, len(group)), make([]bool, len(group))
		readers, readCtx := errgroup.WithContext(ctx)
		readers.SetLimit(r.Readers)
		for i, file := range group {
			readers.Go(func() (err error) {
				contents[i], err = r.bucket.Get(readCtx, file.Key)
				if found[i] = err == nil; errors.Is(err, fs.ErrNotExist) {
					return nil
				}
				return err
			})
		}
		if err := readers.Wait(); err != nil {
			return err
		}
		for i, file := range group {
			if !found[i] {
				continue
			}
			if err := use(file, contents[i]); err != nil {
				return err
			}
		}
		if err := r.Rest(ctx); err != nil {
			return err
		}
	}
	return nil
}

func firstGroup(files []eventlog.File) []eventlog.File {
	n, size := 1, files[0].Size
	for ; n < min(len(files), groupFiles) && size+files[n].Size <= groupBytes; n++ {
		size += files[n].Size
	}
	return files[:n]
}
