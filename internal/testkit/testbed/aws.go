package testbed

import (
	"context"
	"io"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/useby/useby/internal/testkit/localaws"
)

// AWS is useby on the local AWS emulation.
type AWS struct {
	*localaws.Stack
	options Options

	mu sync.Mutex
	// cache reduces the load on moto. A key always holds the same rows.
	cache map[string][]byte
}

// StartAWS starts the emulation with its schedule at the given period, or at the stack's own
// if that is zero.
func StartAWS(ctx context.Context, options Options, tick time.Duration) (*AWS, error) {
	config, err := options.writeConfig(options.Config)
	if err != nil {
		return nil, err
	}
	stack, err := localaws.Start(ctx, localaws.Options{
		Config: config, Tick: tick, Visibility: 2 * time.Second, FullBatchWindows: options.FullBatchWindows, Secrets: options.Secrets, Log: options.Log,
		Concurrency: options.Concurrency,
	})
	if err != nil {
		return nil, err
	}
	return &AWS{Stack: stack, options: options, cache: map[string][]byte{}}, nil
}

// URL implements Runtime.
func (a *AWS) URL() string { return a.Stack.URL }

// Crash implements Runtime.
func (a *AWS) Crash(context.Context) error {
	a.Kill()
	return nil
}

// Deploy implements Runtime.
func (a *AWS) Deploy(ctx context.Context, config string) error {
	path, err := a.options.writeConfig(config)
	if err != nil {
		return err
	}
	return a.Stack.Deploy(ctx, path)
}

// Files implements Runtime.
func (a *AWS) Files(ctx context.Context, log string) (files [][]byte, err error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	client := s3.NewFromConfig(a.AWS(), func(o *s3.Options) { o.UsePathStyle, o.DisableLogOutputChecksumValidationSkipped = true, true })
	pages := s3.NewListObjectsV2Paginator(client, &s3.ListObjectsV2Input{Bucket: &a.Bucket, Prefix: new(log + "/")})
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, err
		}
		for _, object := range page.Contents {
			if a.cache[*object.Key] == nil {
				if a.cache[*object.Key], err = a.get(ctx, client, object.Key); err != nil {
					return nil, err
				}
			}
			files = append(files, a.cache[*object.Key])
		}
	}
	return files, nil
}

func (a *AWS) get(ctx context.Context, client *s3.Client, key *string) ([]byte, error) {
	object, err := client.GetObject(ctx, &s3.GetObjectInput{Bucket: &a.Bucket, Key: key})
	if err != nil {
		return nil, err
	}
	defer object.Body.Close()
	return io.ReadAll(object.Body)
}
