package compact

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"strings"
	"time"

	"github.com/useby/useby/internal/core/eventlog"
)

// saveEvery is how many files a pass lists between two saves, while it finds nothing to merge.
const saveEvery = 100_000

// continuePass goes on with the latest pass, or starts one if another day has finished. Each
// pass lists every finished day, because a replay can add rows to any of them.
func (r *run) continuePass(ctx context.Context) error {
	p := &r.progress
	if today := r.now.UTC().Add(-settleTime).Format(time.DateOnly); p.Pass == "" || p.Done && p.Pass != today {
		p.Pass, p.After, p.Done = today, "", false
	}
	if p.Done {
		return nil
	}
	// The logs are in the order of their keys, so that one position serves both.
	for _, log := range []string{eventlog.Events, eventlog.Outcomes} {
		for {
			sources, err := r.nextSources(ctx, log)
			if err != nil {
				return err
			}
			if sources == nil {
				break
			}
			if err := r.merge(ctx, sources); errors.Is(err, fs.ErrPermission) {
				// A day that was archived, or restored by another user, must not hold up the rest.
				day := folderOf(sources[0].Key)
				r.log.WarnContext(ctx, "compaction skips a day until its next pass", "path", day, "error", err)
				p.After = day + "~" // This follows every name that useby gives a file.
			} else if err != nil {
				return err
			}
		}
	}
	p.Done = true
	maps.DeleteFunc(p.LeftAlone, func(_ string, reported report) bool { return reported.Pass != p.Pass })
	return r.saveProgress(ctx)
}

// nextSources returns the next files of one day that should be merged, or nil at the end of
// the log. A day is compact when it has only one file that is not full.
func (r *run) nextSources(ctx context.Context, log string) (sources []eventlog.File, _ error) {
	end, waiting, listed := log+"/dt="+r.progress.Pass, r.waitingFolders(), 0
	if r.progress.After >= end {
		return nil, nil
	}
	for file, err := range r.bucket.List(ctx, log+"/", r.progress.After) {
		if err != nil {
			return nil, err
		}
		if file.Key >= end {
			break
		}
		if len(sources) > 0 && !strings.HasPrefix(file.Key, folderOf(sources[0].Key)) {
			if len(sources) > 1 {
				break
			}
			sources = nil
		}
		if listed++; listed >= saveEvery && len(sources) == 0 {
			listed, r.progress.After = 0, max(r.progress.After, folderOf(file.Key))
			if err := r.saveProgress(ctx); err != nil {
				return nil, err
			}
		}
		if r.isSource(ctx, file) && !waiting[folderOf(file.Key)] {
			if sources = append(sources, file); len(sources) == r.Limits.Sources {
				break
			}
		}
	}
	if len(sources) < 2 {
		return nil, nil
	}
	return sources, nil
}

// waitingFolders returns the days that an earlier pass has merged, and that still have their
// sources. This pass would only merge those again.
func (r *run) waitingFolders() map[string]bool {
	folders := map[string]bool{}
	for _, merged := range r.progress.Waiting {
		if merged.Pass != r.progress.Pass {
			folders[folderOf(merged.Key)] = true
		}
	}
	return folders
}

// isSource reports whether a file may be merged.
func (r *run) isSource(ctx context.Context, file eventlog.File) bool {
	rank, ok := rankOf(file.Key)
	switch {
	case !ok:
		if !r.wasReported(folderOf(file.Key), time.Time{}) {
			r.leaveAlone(ctx, folderOf(file.Key), time.Time{}, "it has files that useby did not name, such as "+file.Key)
		}
		return false
	case rank == full, r.wasReported(file.Key, file.Modified):
		return false
	case file.Size > maxFileSize:
		r.leaveAlone(ctx, file.Key, file.Modified, "it is larger than any file that useby writes")
		return false
	}
	return true
}

// wasReported also notes that this pass has seen the file or folder.
func (r *run) wasReported(name string, modified time.Time) bool {
	reported, ok := r.progress.LeftAlone[name]
	if ok = ok && reported.Modified.Equal(modified); ok {
		r.progress.LeftAlone[name] = report{Modified: modified, Pass: r.progress.Pass}
	}
	return ok
}

func (r *run) leaveAlone(ctx context.Context, name string, modified time.Time, reason string) {
	r.progress.LeftAlone[name] = report{Modified: modified, Pass: r.progress.Pass}
	r.log.WarnContext(ctx, "compaction leaves part of the logs alone", "path", name, "reason", reason)
}
