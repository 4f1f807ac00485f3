// Package s3log keeps the log's files in S3.
package s3log

import (
	"bytes"
	"context"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/service/s3"
)

// Bucket is an eventlog.Bucket in S3.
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
