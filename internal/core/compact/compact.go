// Package compact merges the many small files of each finished day of the logs into a few
// large ones of the same format.
//
// Once a day a pass goes through both logs and writes merged files (merge.go). A later run
// deletes their sources (delete.go). One rule keeps every row: a file is deleted only after it
// has been read, and each of its rows found in a file of a higher rank (name.go) that is older
// than Grace. The rule needs no lock and does not trust the saved progress (progress.go), so a
// crash or a second compactor can only cause work to be repeated.
package compact

import (
	"context"
	"errors"
	"iter"
	"log/slog"
	"time"

	"github.com/useby/useby/internal/core/eventlog"
)

const (
	// Interval is how often both runtimes call Run.
	Interval = 15 * time.Minute
	// Grace is how long a merged file exists before its sources are deleted. A query that
	// listed only the sources must have ended by then. Athena allows one four hours at most.
	Grace = 6 * time.Hour
	// MaxDelete is the most keys in one call of Bucket.Delete. It is S3's limit.
	MaxDelete = 1000
	// settleTime is how long after its end a day counts as finished. It lets the recorder
	// catch up, so that most days are merged only once.
	settleTime = time.Hour
)

// Bucket is where the logs are kept.
type Bucket interface {
	eventlog.Bucket
	// List yields the files whose keys start with prefix and sort after the key after, in order.
	// It yields nothing after an error.
	List(ctx context.Context, prefix, after string) iter.Seq2[eventlog.File, error]
	// Get returns a whole file, or an error that matches fs.ErrNotExist if there is none.
	Get(ctx context.Context, key string) ([]byte, error)
	// Delete deletes files. One that has already gone is not an error.
	Delete(ctx context.Context, keys []string) error
}

// Limits says when a merged file is full. They bound the compactor's memory, and the work that
// is lost when a run is stopped. A source is never split, so the last one may exceed them.
type Limits struct {
	Rows, Sources int
	// Bytes is the compressed size.
	Bytes int
}

// Compactor compacts the logs in one bucket.
type Compactor struct {
	Limits Limits
	// Readers is how many files are fetched concurrently.
	Readers int
	// Rest is called between short pieces of work, and may wait to leave the machine to others.
	Rest func(context.Context) error

	bucket Bucket
	log    *slog.Logger
}

// New returns a compactor that reads one file at a time, and never rests.
func New(bucket Bucket, log *slog.Logger) *Compactor {
	return &Compactor{
		Limits:  Limits{Rows: 250_000, Sources: 50_000, Bytes: 16 << 20},
		Readers: 1, Rest: context.Context.Err, bucket: bucket, log: log,
	}
}

// Result says what a run did.
type Result struct {
	// Written counts the merged files that it wrote, and Deleted the sources that it deleted.
	Written int `json:"written"`
	Deleted int `json:"deleted"`
	// Waiting counts the merged files whose sources are yet to be deleted.
	Waiting int `json:"waiting"`
	// Unfinished is true if the run reached its deadline, and left work for the next.
	Unfinished bool `json:"unfinished"`
}

// run is the state of one call of Run.
type run struct {
	*Compactor
	now      time.Time
	progress progress
	// saved is true once the run has saved any progress.
	saved  bool
	result Result
	rows   rowReader
}

// Run does the work that is due at the time now. With nothing to do it reads one small file.
// Reaching the context's deadline is an error only if the run got nowhere.
func (c *Compactor) Run(ctx context.Context, now time.Time) (Result, error) {
	r := &run{Compactor: c, now: now}
	if err := r.loadProgress(ctx); err != nil {
		return Result{}, err
	}
	// A failure to delete does not stop the merging.
	var failures []error
	for _, err := range append(r.deleteSources(ctx), r.continuePass(ctx)) {
		if errors.Is(err, context.DeadlineExceeded) && ctx.Err() != nil && r.saved {
			r.result.Unfinished = true
		} else {
			failures = append(failures, err)
		}
	}
	r.result.Waiting = len(r.progress.Waiting)
	if done := r.result; done.Written+done.Deleted > 0 {
		c.log.InfoContext(ctx, "compacted the logs",
			"written", done.Written, "deleted", done.Deleted, "waiting", done.Waiting, "unfinished", done.Unfinished)
	}
	return r.result, errors.Join(failures...)
}
