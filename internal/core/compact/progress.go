package compact

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"time"
)

// ProgressFile is the key of the compactor's own file. It is outside both logs, where no reader
// looks. Without it, the next run starts a new pass.
const ProgressFile = "compaction.json"

// progress is what one run leaves for the next. It says where to look, never what to delete.
type progress struct {
	// Pass names the latest pass by the first day that it leaves out.
	Pass string `json:"pass"`
	// After is the key that the pass has reached. Done is true once it has ended.
	After string `json:"after"`
	Done  bool   `json:"done"`
	// Waiting holds the merged files whose sources are yet to be deleted, oldest first.
	Waiting []mergedFile `json:"waiting,omitempty"`
	// LeftAlone holds what has been reported: damaged files by their keys, and files with
	// other names by their folders.
	LeftAlone map[string]report `json:"leftAlone,omitempty"`
}

// mergedFile is a merged file, and the range of keys that its sources were in.
type mergedFile struct {
	Key   string `json:"key"`
	First string `json:"first"`
	Last  string `json:"last"`
	Pass  string `json:"pass"`
	// Failures counts the failed attempts to delete its sources, and RetryAt is the next.
	Failures int       `json:"failures,omitempty"`
	RetryAt  time.Time `json:"retryAt,omitzero"`
}

type report struct {
	// Modified lets a damaged file be tried again once it has been replaced.
	Modified time.Time `json:"modified,omitzero"`
	// Pass is the latest pass that saw it.
	Pass string `json:"pass"`
}

func (r *run) loadProgress(ctx context.Context) error {
	data, err := r.bucket.Get(ctx, ProgressFile)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err == nil {
		if err := json.Unmarshal(data, &r.progress); err != nil {
			r.log.WarnContext(ctx, "the compactor's progress cannot be read, so it starts again", "file", ProgressFile, "error", err)
			r.progress = progress{}
		}
	}
	if r.progress.LeftAlone == nil {
		r.progress.LeftAlone = map[string]report{}
	}
	return nil
}

func (r *run) saveProgress(ctx context.Context) error {
	data, err := json.Marshal(r.progress)
	if err == nil {
		err = r.bucket.Put(ctx, ProgressFile, data)
	}
	r.saved = r.saved || err == nil
	return err
}
