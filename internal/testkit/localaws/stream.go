package localaws

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/dynamodbstreams"
	"github.com/aws/aws-sdk-go-v2/service/dynamodbstreams/types"

	"github.com/useby/useby/internal/testkit/localaws/lambda"
	"github.com/useby/useby/internal/testkit/localaws/pattern"
)

const (
	// maxBatchWindow shortens a mapping's batch window, so that tests do not wait for rows.
	maxBatchWindow = 250 * time.Millisecond
	// The backoff before a failed batch is retried doubles between these limits.
	minBackoff, maxBackoff = 100 * time.Millisecond, 2 * time.Second
)

type streamEvent struct{ Records []json.RawMessage }

// streamReader emulates the event source mapping from a table's stream to a function. moto's
// streams have one shard, so it delivers one batch at a time. It retries a failed batch for
// ever, never splits one, and discards one only under Faults.DiscardRecords.
type streamReader struct {
	stack    *Stack
	client   *dynamodbstreams.Client
	function *lambda.Function
	id       string
	mapping  mappingProperties
	filters  []pattern.Pattern
	// cursor is a shard iterator. It advances only after a batch has been handled.
	cursor *string
}

func (d *deployer) streamMapping(ctx context.Context, id string, f *lambda.Function, p mappingProperties) (trigger, error) {
	s := &streamReader{stack: d.Stack, client: dynamodbstreams.NewFromConfig(d.moto.Config()), function: f, id: id, mapping: p, cursor: d.cursors[id]}
	for _, filter := range p.FilterCriteria.Filters {
		parsed, err := pattern.Parse(filter.Pattern)
		if err != nil {
			return nil, err
		}
		s.filters = append(s.filters, parsed)
	}
	if s.cursor == nil {
		var err error
		if s.cursor, err = s.open(ctx); err != nil {
			return nil, err
		}
		d.cursors[id] = s.cursor
	}
	return s.run, nil
}

func (s *streamReader) open(ctx context.Context) (*string, error) {
	stream, err := s.client.DescribeStream(ctx, &dynamodbstreams.DescribeStreamInput{StreamArn: &s.mapping.EventSourceArn})
	if err != nil {
		return nil, err
	}
	out, err := s.client.GetShardIterator(ctx, &dynamodbstreams.GetShardIteratorInput{
		StreamArn:         &s.mapping.EventSourceArn,
		ShardId:           stream.StreamDescription.Shards[0].ShardId,
		ShardIteratorType: types.ShardIteratorType(s.mapping.StartingPosition),
	})
	if err != nil {
		return nil, err
	}
	return out.ShardIterator, nil
}

func (s *streamReader) run(ctx context.Context) {
	changes := s.stack.traffic.listen(ctx, streamSource)
	window := time.Duration(s.mapping.MaximumBatchingWindowInSeconds) * time.Second
	if !s.stack.options.FullBatchWindows {
		window = min(window, maxBatchWindow)
	}
	for ctx.Err() == nil {
		more, err := s.advance(ctx)
		if err != nil {
			s.stack.logError(ctx, "reading the stream", err)
		}
		if !more {
			changes.wait(ctx)
			sleep(ctx, window)
		}
	}
}

// advance delivers the next batch, and reports whether more may be waiting.
func (s *streamReader) advance(ctx context.Context) (more bool, err error) {
	size := cmp.Or(s.mapping.BatchSize, 100)
	out, err := s.client.GetRecords(ctx, &dynamodbstreams.GetRecordsInput{ShardIterator: s.cursor, Limit: &size})
	if err != nil {
		return false, err
	}
	var batch []streamRecord
	for _, read := range out.Records {
		record, err := s.stack.lambdaRecord(read, s.mapping.EventSourceArn)
		if err != nil {
			return false, fmt.Errorf("record %s: %w", *read.Dynamodb.SequenceNumber, err)
		}
		if s.matchesFilters(record) {
			batch = append(batch, record)
		}
	}
	if s.stack.faults.Load().DuplicateRecords {
		// The duplicates are batched differently, as a retry may be, so they go to other files.
		for one := range slices.Chunk(batch, 1) {
			if err := s.deliver(ctx, one); err != nil {
				return false, err
			}
		}
	}
	if err := s.deliver(ctx, batch); err != nil {
		return false, err
	}
	*s.cursor = *out.NextShardIterator
	return len(out.Records) == int(size), nil
}

func (s *streamReader) matchesFilters(record streamRecord) bool {
	return s.filters == nil || slices.ContainsFunc(s.filters, func(p pattern.Pattern) bool { return p.Match(record.json) })
}

// deliver returns once the function has accepted every record, or with ctx's error. After a
// failure it starts again from the earliest record that failed.
func (s *streamReader) deliver(ctx context.Context, batch []streamRecord) error {
	for wait := minBackoff; len(batch) > 0; wait = min(2*wait, maxBackoff) {
		var event streamEvent
		var sequences []string
		for _, record := range batch {
			event.Records, sequences = append(event.Records, record.json), append(sequences, record.sequence)
		}
		if s.stack.faults.Load().DiscardRecords {
			return s.discard(ctx, event)
		}
		failed, err := invokeBatch(ctx, s.function, s.mapping, event, sequences)
		if err != nil {
			s.stack.logError(ctx, "a batch from the stream", err)
		}
		if failed == nil {
			break
		}
		batch = batch[slices.IndexFunc(sequences, func(sequence string) bool { return slices.Contains(failed, sequence) }):]
		if sleep(ctx, wait); ctx.Err() != nil {
			return ctx.Err()
		}
	}
	return nil
}

func sleep(ctx context.Context, d time.Duration) {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
}
