// Package s3log keeps the log's files in S3.
package s3log

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"github.com/useby/useby/internal/core/eventlog"
)

// Bucket is an eventlog.Bucket and a compact.Bucket in S3.
type Bucket struct {
	client *s3.Client
	name   string
}

// New returns the named bucket. It makes no call.
func New(client *s3.Client, name string) *Bucket { return &Bucket{client: client, name: name} }

// Put implements eventlog.Bucket.
func (b *Bucket) Put(ctx context.Context, key string, data []byte) error {
	_, err := b.client.PutObject(ctx, &s3.PutObjectInput{Bucket: &b.name, Key: &key, Body: bytes.NewReader(data)})
	if err != nil {
		return fmt.Errorf("writing s3://%s/%s: %w", b.name, key, err)
	}
	return nil
}

// List implements compact.Bucket.
func (b *Bucket) List(ctx context.Context, prefix, after string) iter.Seq2[eventlog.File, error] {
	return func(yield func(eventlog.File, error) bool) {
		input := &s3.ListObjectsV2Input{Bucket: &b.name, Prefix: &prefix}
		if after != "" {
			input.StartAfter = &after
		}
		for pages := s3.NewListObjectsV2Paginator(b.client, input); pages.HasMorePages(); {
			page, err := pages.NextPage(ctx)
			if err != nil {
				yield(eventlog.File{}, fmt.Errorf("listing s3://%s/%s: %w", b.name, prefix, err))
				return
			}
			for _, object := range page.Contents {
				file := eventlog.File{Key: *object.Key, Size: *object.Size, Modified: *object.LastModified}
				// The S3 console creates a folder as an empty object.
				if !strings.HasSuffix(file.Key, "/") && !yield(file, nil) {
					return
				}
			}
		}
	}
}

// Get implements compact.Bucket.
func (b *Bucket) Get(ctx context.Context, key string) (data []byte, _ error) {
	object, err := b.client.GetObject(ctx, &s3.GetObjectInput{Bucket: &b.name, Key: &key},
		func(o *s3.Options) { o.DisableLogOutputChecksumValidationSkipped = true })
	if err == nil {
		defer object.Body.Close()
		data, err = io.ReadAll(object.Body)
	} else if _, missing := errors.AsType[*types.NoSuchKey](err); missing {
		err = fs.ErrNotExist
	}
	if err != nil {
		return nil, fmt.Errorf("reading s3://%s/%s: %w", b.name, key, err)
	}
	return data, nil
}

// Delete implements compact.Bucket. It names no version, so a versioned bucket keeps the files
// until its lifecycle rule removes them.
func (b *Bucket) Delete(ctx context.Context, keys []string) error {
	objects := make([]types.ObjectIdentifier, len(keys))
	for i := range keys {
		objects[i].Key = &keys[i]
	}
	out, err := b.client.DeleteObjects(ctx, &s3.DeleteObjectsInput{Bucket: &b.name, Delete: &types.Delete{Objects: objects, Quiet: new(true)}})
	if err != nil {
		return fmt.Errorf("deleting from s3://%s: %w", b.name, err)
	}
	// S3 answers 200 even if it deleted nothing.
	if len(out.Errors) > 0 {
		first := out.Errors[0]
		return fmt.Errorf("%d of %d files were not deleted, such as s3://%s/%s: %s: %s",
			len(out.Errors), len(keys), b.name, aws.ToString(first.Key), aws.ToString(first.Code), aws.ToString(first.Message))
	}
	return nil
}
