package replay

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/useby/useby/internal/analytics/logscan"
)

// FailedItems is a bucket or a folder that stores one failed item in each file.
type FailedItems struct {
	files  logscan.Source
	remove func(ctx context.Context, key string) error
}

// InBucket returns the failed items in the named bucket. It makes no network call.
func InBucket(client *s3.Client, name string) (FailedItems, error) {
	files, err := logscan.OpenBucket(client, name)
	return FailedItems{files: files, remove: func(ctx context.Context, key string) error {
		_, err := client.DeleteObject(ctx, &s3.DeleteObjectInput{Bucket: &name, Key: &key})
		return err
	}}, err
}

// InFolder returns the failed items in a data folder.
func InFolder(dir string) FailedItems {
	return FailedItems{files: logscan.Folder(dir), remove: func(_ context.Context, key string) error {
		return os.Remove(filepath.Join(dir, filepath.FromSlash(key)))
	}}
}

// sender sends one item.
type sender func(context.Context) error

// opener parses a file, fills in the item's details, and returns a function that sends it.
type opener func(item *Item, content []byte) (sender, error)

// replay processes each file under a top-level folder, in key order.
func (f FailedItems) replay(ctx context.Context, top string, kind Kind, open opener, apply bool, report func(Item)) error {
	keys, err := f.files.List(ctx, top, "", top+"0") // "0" follows "/".
	if err != nil {
		return err
	}
	for _, key := range keys {
		if err := ctx.Err(); err != nil {
			return err
		}
		item := Item{Kind: kind, Name: key, Status: Ready}
		if err := f.replayItem(ctx, &item, open, apply); err != nil {
			item = item.kept(err)
		}
		report(item)
	}
	return nil
}

func (f FailedItems) replayItem(ctx context.Context, item *Item, open opener, apply bool) error {
	content, err := f.read(ctx, item.Name)
	if err != nil {
		return err
	}
	send, err := open(item, content)
	if err != nil || !apply {
		return err
	}
	if err := send(ctx); err != nil {
		return err
	}
	if err := f.remove(ctx, item.Name); err != nil {
		return fmt.Errorf("it was sent, but could not be removed: %w", err)
	}
	item.Status = Sent
	return nil
}

func (f FailedItems) read(ctx context.Context, key string) ([]byte, error) {
	file, err := f.files.Open(ctx, key)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(file)
}
