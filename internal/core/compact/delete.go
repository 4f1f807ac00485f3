package compact

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"time"

	"github.com/useby/useby/internal/core/eventlog"
)

// errUnusable means that a merged file can never prove anything. Its sources stay, and the next
// pass merges them again.
var errUnusable = errors.New("its sources are kept, because it is damaged")

// deleteSources deletes the sources of each merged file that is older than Grace. It returns
// an error for each merged file that it failed on.
func (r *run) deleteSources(ctx context.Context) (failures []error) {
	for _, merged := range slices.Clone(r.progress.Waiting) {
		if err := ctx.Err(); err != nil {
			return append(failures, err)
		}
		if r.now.Before(merged.RetryAt) {
			failures = append(failures, fmt.Errorf("%s: deleting its sources failed %d times, and is tried again at %s",
				merged.Key, merged.Failures, merged.RetryAt.Format(time.RFC3339)))
			continue
		}
		written, err := r.writtenAt(ctx, merged.Key)
		if err == nil && written.After(r.now) {
			// A file dated by a clock that was wrong must not hold up the rest.
			continue
		}
		if err == nil && r.now.Sub(written) < Grace {
			// The rest were written later.
			break
		}
		if err == nil {
			err = r.deleteSourcesOf(ctx, merged)
		}
		if errors.Is(err, fs.ErrNotExist) {
			// Another compactor has merged it again, or someone has deleted it.
			err = nil
		}
		if err != nil {
			failures = append(failures, fmt.Errorf("%s: %w", merged.Key, err))
		}
		switch at := slices.Index(r.progress.Waiting, merged); {
		case err == nil || errors.Is(err, errUnusable):
			r.progress.Waiting = slices.Delete(r.progress.Waiting, at, at+1)
		case ctx.Err() == nil:
			r.progress.Waiting[at].backOff(r.now)
		default:
			return failures
		}
		failures = append(failures, r.saveProgress(ctx))
	}
	return failures
}

// backOff puts off the next attempt. Each one reads every source again, so a bucket that
// refuses deletions would otherwise cost more every day, and leave no time for merging.
func (m *mergedFile) backOff(now time.Time) {
	const longest = 7 * 24 * time.Hour
	m.RetryAt = now.Add(min(time.Duration(m.Failures*m.Failures)*time.Hour, longest))
	m.Failures++
}

// writtenAt asks the bucket, because the progress may be older than the file.
func (r *run) writtenAt(ctx context.Context, key string) (time.Time, error) {
	for file, err := range r.bucket.List(ctx, key, "") {
		if err != nil || file.Key == key {
			return file.Modified, err
		}
	}
	return time.Time{}, fs.ErrNotExist
}

func (r *run) deleteSourcesOf(ctx context.Context, merged mergedFile) error {
	// Every proof comes before the first deletion, because an Athena query can fail for as
	// long as files are vanishing.
	proven, err := r.prove(ctx, merged)
	if err != nil {
		return err
	}
	for keys := range slices.Chunk(proven, MaxDelete) {
		if err := r.bucket.Delete(ctx, keys); err != nil {
			return err
		}
		r.result.Deleted += len(keys)
		if err := r.Rest(ctx); err != nil {
			return err
		}
	}
	return nil
}

// prove reads a merged file back, and returns the files in its range whose every row it holds.
// A file that arrived too late for it is not among them.
func (r *run) prove(ctx context.Context, merged mergedFile) (proven []string, _ error) {
	data, err := r.bucket.Get(ctx, merged.Key)
	if err != nil {
		return nil, err
	}
	held := rowSet{}
	if damage := r.rows.each(data, func(row []byte) error { held.add(row); return nil }); damage != nil {
		return nil, fmt.Errorf("%w: %w", errUnusable, damage)
	}
	sources, err := r.listSources(ctx, merged)
	if err != nil {
		return nil, err
	}
	err = r.fetch(ctx, sources, func(file eventlog.File, data []byte) error {
		if r.rows.each(data, held.require) == nil {
			proven = append(proven, file.Key)
		}
		return nil
	})
	return proven, err
}

// listSources returns the files in a merged file's range that have a lower rank.
func (r *run) listSources(ctx context.Context, merged mergedFile) (sources []eventlog.File, _ error) {
	// A key that useby did not name gets the lowest rank, and so has no sources.
	above, _ := rankOf(merged.Key)
	justBefore := merged.First[:max(len(merged.First)-1, 0)]
	for file, err := range r.bucket.List(ctx, folderOf(merged.Key), justBefore) {
		if err != nil {
			return nil, err
		}
		if file.Key > merged.Last {
			break
		}
		if rank, ok := rankOf(file.Key); ok && rank < above && file.Size <= maxFileSize {
			sources = append(sources, file)
		}
	}
	return sources, nil
}
