package dynamo

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"
	"golang.org/x/sync/errgroup"

	"github.com/useby/useby/internal/aws/deployment"
	"github.com/useby/useby/internal/core/store"
	"github.com/useby/useby/internal/core/task"
)

const (
	// maxScanLimit is more tasks than fit in the 1 MB that one Scan call returns.
	maxScanLimit = 10_000
	// maxChildrenLimit is few enough entries of the index that the 1 MB limit never ends a reply early.
	maxChildrenLimit = 2000
	// maxBatchKeys is how many items one BatchGetItem call reads.
	maxBatchKeys = 100
	// indexOrder starts a position in an index's order, which is not the table's.
	indexOrder = "index/"
)

// Scan implements store.Store.
func (s *Store) Scan(ctx context.Context, scope store.Scope, after string, limit int) (page store.Page, err error) {
	after, indexed := strings.CutPrefix(after, indexOrder)
	if after == "" && scope.Parent == "" && scope.Narrow() && !scope.Consistent {
		if indexed = scope.Open; !indexed {
			indexed, err = s.hasIndexedClosed(ctx)
		}
	}
	switch {
	case err != nil:
	case scope.Parent != "":
		page, err = s.scanChildren(ctx, scope.Parent, after, limit)
	case indexed && scope.Narrow():
		page, err = s.scanIndex(ctx, scope, after, limit)
	default:
		var items []item
		items, page.Next, err = s.scanTable(ctx, after, limit)
		for _, it := range items {
			page.Add(it.record())
		}
	}
	if err != nil {
		return store.Page{}, fmt.Errorf("listing tasks: %w", err)
	}
	return page, nil
}

// scanTable returns a page of the table's tasks. To bound the work, limit also counts items
// that are not tasks, and next may be the id of one.
func (s *Store) scanTable(ctx context.Context, after string, limit int) (tasks []item, next string, err error) {
	in := &dynamodb.ScanInput{TableName: s.table, Limit: aws.Int32(int32(min(limit, maxScanLimit))), ConsistentRead: aws.Bool(true)}
	if after != "" {
		in.ExclusiveStartKey = key(after)
	}
	out, err := s.client.Scan(ctx, in)
	if err != nil {
		return nil, "", err
	}
	for _, it := range out.Items {
		if item(it).isTask() {
			tasks = append(tasks, it)
		}
	}
	return tasks, item(out.LastEvaluatedKey).id(), nil
}

// scanIndex returns a page in the order of partition and id. It cannot follow the index's sort
// key, because a task moves in that between two pages and would be missed or repeated.
func (s *Store) scanIndex(ctx context.Context, scope store.Scope, after string, limit int) (store.Page, error) {
	first, since, partition := firstShard(scope.Outcome), scope.ClosedSince, int64(0)
	if scope.Open {
		first, since = 0, 0
	}
	if after != "" {
		partition = partitionOf(after, shards)
	}
	var ids []string
	for ; partition < shards && len(ids) <= limit; partition, after = partition+1, "" {
		found, err := s.shardIDs(ctx, first+partition, since)
		if err != nil {
			return store.Page{}, err
		}
		ids = append(ids, slices.DeleteFunc(found, func(id string) bool { return id <= after })...)
	}
	return s.pageOf(ctx, ids, limit)
}

// scanChildren returns a page of a task's children, in the order of their ids.
func (s *Store) scanChildren(ctx context.Context, parent, after string, limit int) (store.Page, error) {
	in := &dynamodb.QueryInput{
		TableName:                 s.table,
		IndexName:                 aws.String(deployment.ChildrenIndex),
		KeyConditionExpression:    aws.String("#parent = :parent"),
		ExpressionAttributeNames:  map[string]string{"#parent": deployment.AttrParent},
		ExpressionAttributeValues: item{":parent": text(parent)},
		Limit:                     aws.Int32(int32(min(limit, maxChildrenLimit) + 1)),
	}
	if after != "" {
		*in.KeyConditionExpression += " AND #id > :after"
		in.ExpressionAttributeNames["#id"], in.ExpressionAttributeValues[":after"] = deployment.AttrID, text(after)
	}
	out, err := s.client.Query(ctx, in)
	if err != nil {
		return store.Page{}, fmt.Errorf("reading the %s index: %w", deployment.ChildrenIndex, err)
	}
	var ids []string
	for _, entry := range out.Items {
		ids = append(ids, item(entry).id())
	}
	return s.pageOf(ctx, ids, min(limit, maxChildrenLimit))
}

// pageOf reads the first tasks of an index's ids. Any more ids than limit mean that there is a next page.
func (s *Store) pageOf(ctx context.Context, ids []string, limit int) (store.Page, error) {
	page, err := s.GetAll(ctx, ids[:min(len(ids), limit)])
	page.Order = indexOrder
	if len(ids) > limit {
		page.Next = indexOrder + ids[limit-1]
	}
	return page, err
}

// shardIDs returns the sorted ids in one shard of the index, from a time on.
func (s *Store) shardIDs(ctx context.Context, shard int64, since task.Time) (ids []string, err error) {
	for pages := s.queryShard(shard, indexRange{comparison: ">=", at: since}); pages.HasMorePages(); {
		out, err := pages.NextPage(ctx)
		if err != nil {
			return nil, fmt.Errorf("reading shard %d of the %s index: %w", shard, deployment.DueIndex, err)
		}
		for _, entry := range out.Items {
			ids = append(ids, item(entry).id())
		}
	}
	// A task that moved while the shard was read can be there twice.
	slices.Sort(ids)
	return slices.Compact(ids), nil
}

// GetAll implements store.Store.
func (s *Store) GetAll(ctx context.Context, ids []string) (page store.Page, err error) {
	batches := slices.Collect(slices.Chunk(ids, maxBatchKeys))
	found := make([][]item, len(batches))
	group, ctx := errgroup.WithContext(ctx)
	for i, batch := range batches {
		group.Go(func() (err error) {
			found[i], err = s.getBatch(ctx, batch)
			slices.SortFunc(found[i], func(a, b item) int {
				return cmp.Compare(slices.Index(batch, a.id()), slices.Index(batch, b.id()))
			})
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return page, fmt.Errorf("reading tasks: %w", err)
	}
	for _, it := range slices.Concat(found...) {
		page.Add(it.record())
	}
	return page, nil
}

// getBatch reads at half the price of a consistent read, since the index may be stale anyway.
func (s *Store) getBatch(ctx context.Context, ids []string) (found []item, err error) {
	var keys []map[string]types.AttributeValue
	for _, id := range ids {
		keys = append(keys, key(id))
	}
	left := map[string]types.KeysAndAttributes{*s.table: {Keys: keys}}
	err = whileContended(ctx, func() error {
		out, err := s.client.BatchGetItem(ctx, &dynamodb.BatchGetItemInput{RequestItems: left})
		if err != nil {
			return err
		}
		for _, it := range out.Responses[*s.table] {
			found = append(found, it)
		}
		if left = out.UnprocessedKeys; len(left) > 0 {
			return errUnprocessed
		}
		return nil
	})
	return found, err
}
