// Package dynamo keeps tasks in a DynamoDB table, one item for each.
package dynamo

import (
	"context"
	"errors"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"

	"github.com/useby/useby/internal/aws/deployment"
	"github.com/useby/useby/internal/core/store"
	"github.com/useby/useby/internal/core/task"
)

const (
	// longestKey is DynamoDB's limit on a partition key, in bytes.
	longestKey = 2048
	// largestScan is more tasks than fit in the megabyte that one call returns.
	largestScan = 10_000
)

// Store is a store.Store on a table with the attributes and index that package
// deployment names.
type Store struct {
	client *dynamodb.Client
	table  *string
	// duePage is how many ids Due reads from a shard at once.
	duePage int32
}

// New returns the store in the named table. It makes no call.
func New(client *dynamodb.Client, table string) *Store {
	return &Store{client: client, table: &table, duePage: 250}
}

// Get implements store.Store.
func (s *Store) Get(ctx context.Context, id string) (*task.Record, error) {
	if id == "" || len(id) > longestKey {
		return nil, store.ErrNotFound
	}
	it, err := s.get(ctx, id)
	if err != nil {
		return nil, fmt.Errorf("reading task %s: %w", id, err)
	}
	if !it.isTask() {
		return nil, store.ErrNotFound
	}
	return it.record()
}

// get returns the latest copy of an item, or nil if there is none.
func (s *Store) get(ctx context.Context, id string) (item, error) {
	out, err := s.client.GetItem(ctx, &dynamodb.GetItemInput{TableName: s.table, Key: key(id), ConsistentRead: aws.Bool(true)})
	if err != nil {
		return nil, err
	}
	return out.Item, nil
}

// Save implements store.Store.
func (s *Store) Save(ctx context.Context, r *task.Record) error {
	return s.save(ctx, r, s.put)
}

// SaveUnlessPaused implements store.Store.
func (s *Store) SaveUnlessPaused(ctx context.Context, r *task.Record) error {
	return s.save(ctx, r, func(ctx context.Context, put *types.Put) error {
		return s.putUnlessPaused(ctx, put, s.notPaused(r))
	})
}

func (s *Store) save(ctx context.Context, r *task.Record, write func(context.Context, *types.Put) error) error {
	version := newVersion()
	it, err := itemOf(r, version)
	if err != nil {
		return err
	}
	if err := write(ctx, s.replacing(r.Version, it)); err != nil {
		return fmt.Errorf("saving task %s: %w", r.ID, err)
	}
	store.MarkSaved(r, version)
	return nil
}

// replacing returns a write of it in place of the old version, or of no item if that is zero.
func (s *Store) replacing(old int64, it item) *types.Put {
	// The SDK sends a write again when its reply is lost. Accepting the new version
	// too keeps that from reading as a conflict with ourselves.
	put := &types.Put{
		TableName:                 s.table,
		Item:                      it,
		ConditionExpression:       aws.String("attribute_not_exists(#id) OR #version = :new"),
		ExpressionAttributeNames:  map[string]string{"#id": deployment.AttrID, "#version": attrVersion},
		ExpressionAttributeValues: item{":new": it[attrVersion]},
	}
	if old != 0 {
		put.ConditionExpression = aws.String("#version = :old OR #version = :new")
		put.ExpressionAttributeValues[":old"] = number(old)
		delete(put.ExpressionAttributeNames, "#id")
	}
	return put
}

// put writes one item, or returns store.ErrConflict if its condition fails.
func (s *Store) put(ctx context.Context, put *types.Put) error {
	err := whileContended(ctx, func() error {
		_, err := s.client.PutItem(ctx, &dynamodb.PutItemInput{
			TableName:                 put.TableName,
			Item:                      put.Item,
			ConditionExpression:       put.ConditionExpression,
			ExpressionAttributeNames:  put.ExpressionAttributeNames,
			ExpressionAttributeValues: put.ExpressionAttributeValues,
		})
		return err
	})
	if _, failed := errors.AsType[*types.ConditionalCheckFailedException](err); failed {
		return store.ErrConflict
	}
	return err
}

func (s *Store) putUnlessPaused(ctx context.Context, put *types.Put, notPaused *types.ConditionCheck) error {
	err := whileContended(ctx, func() error {
		// The SDK leaves its request token in the input, so each try needs its own.
		_, err := s.client.TransactWriteItems(ctx, &dynamodb.TransactWriteItemsInput{
			TransactItems: []types.TransactWriteItem{{ConditionCheck: notPaused}, {Put: put}},
		})
		return err
	})
	switch reasons := cancellation(err); {
	case len(reasons) != 2:
	case reasons[0] == conditionFailed:
		return store.ErrPaused
	case reasons[1] == conditionFailed:
		return store.ErrConflict
	}
	return err
}

// Scan implements store.Store. The limit counts the table's other items too, so
// that a page's work is bounded, and Next may be the id of one of them.
func (s *Store) Scan(ctx context.Context, after string, limit int) (store.Page, error) {
	in := &dynamodb.ScanInput{TableName: s.table, Limit: aws.Int32(int32(min(limit, largestScan))), ConsistentRead: aws.Bool(true)}
	if after != "" {
		in.ExclusiveStartKey = key(after)
	}
	out, err := s.client.Scan(ctx, in)
	if err != nil {
		return store.Page{}, fmt.Errorf("listing tasks: %w", err)
	}
	page := store.Page{Next: item(out.LastEvaluatedKey).id()}
	for _, it := range out.Items {
		if !item(it).isTask() {
			continue
		}
		if r, err := item(it).record(); err != nil {
			page.Unreadable = append(page.Unreadable, err)
		} else {
			page.Records = append(page.Records, r)
		}
	}
	return page, nil
}
