package compact

import (
	"bytes"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"hash"

	"github.com/useby/useby/internal/core/eventlog"
)

// merge writes the rows of some files of one day into as few files as the limits allow.
func (r *run) merge(ctx context.Context, sources []eventlog.File) error {
	d := newDraft()
	err := r.fetch(ctx, sources, func(file eventlog.File, data []byte) error {
		// gzip's checksum is at the end, so no row is taken until the whole file has been read.
		if damage := r.rows.each(data, checkRow); damage != nil {
			r.leaveAlone(ctx, file.Key, file.Modified, "it is damaged: "+damage.Error())
			return nil
		}
		d.addSource(file.Key)
		if err := r.rows.each(data, d.addRow); err != nil {
			return err
		}
		if len(d.rows) < r.Limits.Rows && d.file.Len() < r.Limits.Bytes {
			return nil
		}
		defer func() { d = newDraft() }()
		return r.write(ctx, d, full)
	})
	switch {
	case err != nil:
	case d.sources > 0 && len(sources) == r.Limits.Sources:
		err = r.write(ctx, d, full)
	case d.sources > 1:
		err = r.write(ctx, d, d.highest+1)
	}
	if err == nil {
		r.progress.After = sources[len(sources)-1].Key
	}
	return err
}

// write stores a draft, and notes that its sources can be deleted later.
func (r *run) write(ctx context.Context, d *draft, rank rank) error {
	if err := d.gzip.Close(); err != nil {
		return err
	}
	key := mergedKey(folderOf(d.first), rank, d.sum.Sum(nil))
	if err := r.bucket.Put(ctx, key, d.file.Bytes()); err != nil {
		return err
	}
	r.result.Written++
	r.progress.After = d.last
	r.progress.Waiting = append(r.progress.Waiting, mergedFile{Key: key, First: d.first, Last: d.last, Pass: r.progress.Pass})
	return r.saveProgress(ctx)
}

// draft is a merged file that is being built in memory.
type draft struct {
	file bytes.Buffer
	gzip *gzip.Writer
	sum  hash.Hash
	rows rowSet

	sources     int
	first, last string
	highest     rank
}

func newDraft() *draft {
	d := &draft{sum: sha256.New(), rows: rowSet{}}
	d.gzip = gzip.NewWriter(&d.file)
	return d
}

func (d *draft) addSource(key string) {
	if d.sources++; d.sources == 1 {
		d.first = key
	}
	rank, _ := rankOf(key)
	d.last, d.highest = key, max(d.highest, rank)
}

// addRow copies a row byte for byte, unless the draft already has exactly that row.
func (d *draft) addRow(row []byte) error {
	if !d.rows.add(row) {
		return nil
	}
	for _, text := range [][]byte{row, newline} {
		d.sum.Write(text)
		if _, err := d.gzip.Write(text); err != nil {
			return err
		}
	}
	return nil
}
