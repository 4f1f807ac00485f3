package dynamo

import (
	"context"
	"fmt"
	"iter"
	"math"
	"sync"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"

	"github.com/useby/useby/internal/aws/deployment"
	"github.com/useby/useby/internal/core/store"
	"github.com/useby/useby/internal/core/task"
	"github.com/useby/useby/shared/api"
)

// shards is the number of the index's partitions for open tasks, and for each outcome. DynamoDB cannot split a partition whose
// sort key only increases. Never reduce it: no sweep would read the tasks in a dropped
// shard.
const shards = 16

// closedPageSize is how many entries LatestClosed reads from a shard at once. Most callers
// want only a few, and this many cost the least that a query can.
const closedPageSize = 25

// Due implements store.Store. A shard that cannot be read does not block the others: its
// error is yielded after their ids.
func (s *Store) Due(ctx context.Context, until task.Time) iter.Seq2[string, error] {
	return func(yield func(string, error) bool) {
		readers := s.readShards(ctx, 0, indexRange{comparison: "<=", at: until, pageSize: &s.duePageSize})
		for next := readers.next(); next != nil; next = readers.next() {
			if !yield(next.entry().ID, nil) {
				return
			}
			next.advance(ctx)
		}
		if err := readers.err(); err != nil {
			yield("", err)
		}
	}
}

// Soonest implements store.Store.
func (s *Store) Soonest(ctx context.Context) iter.Seq2[store.Entry, error] {
	return s.entries(ctx, 0, indexRange{comparison: "<=", at: math.MaxInt64, pageSize: &s.duePageSize})
}

// LatestClosed implements store.Store. It lacks the tasks that the first release closed until
// IndexClosed has reached them, and a stopped parent until its cascade ends.
func (s *Store) LatestClosed(ctx context.Context, outcome api.Outcome, since task.Time) iter.Seq2[store.Entry, error] {
	return s.entries(ctx, firstShard(outcome), indexRange{comparison: ">=", at: since, backwards: true, pageSize: aws.Int32(closedPageSize)})
}

// entries merges the shards from first on. It stops at a shard's error, because the next
// entry might have been that shard's.
func (s *Store) entries(ctx context.Context, first int64, within indexRange) iter.Seq2[store.Entry, error] {
	return func(yield func(store.Entry, error) bool) {
		readers := s.readShards(ctx, first, within)
		for next := readers.next(); next != nil && readers.err() == nil; next = readers.next() {
			if !yield(next.entry(), nil) {
				return
			}
			next.advance(ctx)
		}
		if err := readers.err(); err != nil {
			yield(store.Entry{}, err)
		}
	}
}

// indexRange selects the entries whose time compares in the given way with at.
type indexRange struct {
	comparison string
	at         task.Time
	backwards  bool
	pageSize   *int32
}

func (s *Store) queryShard(shard int64, within indexRange) *dynamodb.QueryPaginator {
	return dynamodb.NewQueryPaginator(s.client, &dynamodb.QueryInput{
		TableName:                 s.table,
		IndexName:                 aws.String(deployment.DueIndex),
		KeyConditionExpression:    aws.String("#shard = :shard AND #at " + within.comparison + " :at"),
		ExpressionAttributeNames:  map[string]string{"#shard": deployment.AttrShard, "#at": deployment.AttrSweepAt},
		ExpressionAttributeValues: item{":shard": number(shard), ":at": number(int64(within.at))},
		ScanIndexForward:          aws.Bool(!within.backwards),
		Limit:                     within.pageSize,
	})
}

// shardReaders reads the shards of the open tasks, or of one outcome, as one sequence.
type shardReaders struct {
	each      [shards]*shardReader
	backwards bool
}

// readShards reads the first page of each shard from first on.
func (s *Store) readShards(ctx context.Context, first int64, within indexRange) *shardReaders {
	readers := &shardReaders{backwards: within.backwards}
	var firstPages sync.WaitGroup
	for i := range readers.each {
		shard := first + int64(i)
		readers.each[i] = &shardReader{shard: shard, pages: s.queryShard(shard, within)}
		firstPages.Go(func() { readers.each[i].fill(ctx) })
	}
	firstPages.Wait()
	return readers
}

// next returns the reader whose entry comes first, or nil if none has one.
func (rs *shardReaders) next() (best *shardReader) {
	var bestAt int64
	for _, r := range rs.each {
		if len(r.page) == 0 {
			continue
		}
		at := r.at()
		if rs.backwards {
			at = -at
		}
		if best == nil || at < bestAt {
			best, bestAt = r, at
		}
	}
	return best
}

func (rs *shardReaders) err() error {
	for _, r := range rs.each {
		if r.err != nil {
			return fmt.Errorf("reading shard %d of the %s index: %w", r.shard, deployment.DueIndex, r.err)
		}
	}
	return nil
}

// shardReader is a cursor over one shard of the index.
type shardReader struct {
	shard int64
	pages *dynamodb.QueryPaginator
	// page holds the items that were read and not yet yielded.
	page []map[string]types.AttributeValue
	err  error
}

// fill reads the next page if the current one is empty. The page stays empty at the end of
// the shard, and after an error.
func (r *shardReader) fill(ctx context.Context) {
	for len(r.page) == 0 && r.err == nil && r.pages.HasMorePages() {
		var out *dynamodb.QueryOutput
		if out, r.err = r.pages.NextPage(ctx); r.err == nil {
			r.page = out.Items
		}
	}
}

func (r *shardReader) advance(ctx context.Context) {
	r.page = r.page[1:]
	r.fill(ctx)
}

func (r *shardReader) at() int64 { return item(r.page[0]).number(deployment.AttrSweepAt) }

func (r *shardReader) entry() store.Entry {
	return store.Entry{ID: item(r.page[0]).id(), At: task.Time(r.at())}
}
