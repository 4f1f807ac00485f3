package logscan

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"github.com/useby/useby/internal/core/eventlog"
)

// S3Scheme starts the address of logs in a bucket.
const S3Scheme = "s3://"

// S3Readers is how many objects are fetched concurrently. Most are tiny, so latency
// dominates. The client should keep this many idle connections.
const S3Readers = 64

// Bucket is a Source in S3.
type Bucket struct {
	client       *s3.Client
	name, prefix string
}

// OpenBucket takes an address such as s3://bucket or s3://bucket/prefix. It makes no call.
func OpenBucket(client *s3.Client, address string) (*Bucket, error) {
	name, prefix, _ := strings.Cut(strings.TrimPrefix(address, S3Scheme), "/")
	if name == "" {
		return nil, fmt.Errorf("%q names no bucket; write s3:// and the stack's LogBucket", address)
	}
	prefix = strings.Trim(prefix, "/")
	if last := path.Base(prefix); last == eventlog.Outcomes || last == eventlog.Events || isPartition(last) {
		return nil, fmt.Errorf("%s is part of one log; name what holds both, such as %s%s, and choose days with --since and --until", address, S3Scheme, name)
	}
	if prefix != "" {
		prefix += "/"
	}
	return &Bucket{client: client, name: name, prefix: prefix}, nil
}

// List implements Source.
func (b *Bucket) List(ctx context.Context, folder, from, to string) (keys []string, _ error) {
	input := &s3.ListObjectsV2Input{Bucket: &b.name, Prefix: new(b.prefix + folder + "/")}
	if from != "" {
		input.StartAfter = new(b.prefix + from)
	}
	for pages := s3.NewListObjectsV2Paginator(b.client, input); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, fmt.Errorf("listing s3://%s/%s: %w", b.name, *input.Prefix, err)
		}
		for _, object := range page.Contents {
			key := strings.TrimPrefix(*object.Key, b.prefix)
			if key > to {
				return keys, nil
			}
			// The S3 console creates a folder as an empty object.
			if !strings.HasSuffix(key, "/") {
				keys = append(keys, key)
			}
		}
	}
	return keys, nil
}

// Open implements Source.
func (b *Bucket) Open(ctx context.Context, key string) (io.ReadCloser, error) {
	object, err := b.client.GetObject(ctx, &s3.GetObjectInput{Bucket: &b.name, Key: new(b.prefix + key)},
		func(o *s3.Options) { o.DisableLogOutputChecksumValidationSkipped = true })
	if _, missing := errors.AsType[*types.NoSuchKey](err); missing {
		return nil, fmt.Errorf("%w: %w", fs.ErrNotExist, err)
	} else if err != nil {
		return nil, err
	}
	return object.Body, nil
}

// Readers implements Source.
func (*Bucket) Readers() int { return S3Readers }
