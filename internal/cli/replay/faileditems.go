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

// FailedItems is a bucket or a folder that holds an item in each file.
type FailedItems struct {
	files  logscan.Source
	remove func(ctx context.Context, key string) error
}

// InBucket returns the shelf in the named bucket. It makes no call.
func InBucket(client *s3.Client, name string) (FailedItems, error) {
	files, err := logscan.OpenBucket(client, name)
	return FailedItems{files: files, remove: func(ctx context.Context, key string) error {
		_, err := client.DeleteObject(ctx, &s3.DeleteObjectInput{Bucket: &name, Key: &key})
		return err
	}}, err
}

// InFolder returns the shelf in a data folder.
func InFolder(dir string) FailedItems {
	return FailedItems{files: logscan.Folder(dir), remove: func(_ context.Context, key string) error {
		return os.Remove(filepath.Join(dir, filepath.FromSlash(key)))
	}}
}

// sender hands an item on.
type sender func(context.Context) error

// opener fills in what a file says of its item, and returns how to send it.
type opener func(item *Item, content []byte) (sender, error)

// replay takes each file under a top folder, in the order of their keys.
func (s FailedItems) replay(ctx context.Context, top string, kind Kind, open opener, apply bool, report func(Item)) error {
	keys, err := s.files.List(ctx, top, "", top+"0") // "0" follows "/".
	if err != nil {
		return err
	}
	for _, key := range keys {
		if err := ctx.Err(); err != nil {
			return err
		}
		item := Item{Kind: kind, Name: key, Status: Ready}
		if err := s.replayItem(ctx, &item, open, apply); err != nil {
			item = item.kept(err)
		}
		report(item)
	}
	return nil
}

func (s FailedItems) replayItem(ctx context.Context, item *Item, open opener, apply bool) error {
	content, err := s.read(ctx, item.Name)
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
	if err := s.remove(ctx, item.Name); err != nil {
		return fmt.Errorf("it was sent, but could not be removed: %w", err)
	}
	item.Status = Sent
	return nil
}

func (s FailedItems) read(ctx context.Context, key string) ([]byte, error) {
	file, err := s.files.Open(ctx, key)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(file)
}
