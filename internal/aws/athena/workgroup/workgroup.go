// Package workgroup runs queries in an Athena workgroup.
package workgroup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/athena"
	"github.com/aws/aws-sdk-go-v2/service/athena/types"
)

const (
	minPollInterval = 50 * time.Millisecond
	maxPollInterval = 2 * time.Second
	stopTimeout     = 5 * time.Second
)

// Location is where a deployment's queries run.
type Location struct{ WorkGroup, Database string }

// Result is all of a query's rows. A cell is nil where SQL has null.
type Result struct {
	Columns      []Column
	Rows         [][]*string
	ScannedBytes int64
}

// Column describes one column of a result. Its cells are text even if it is numeric.
type Column struct {
	Name    string
	Numeric bool
}

// fileGone matches Athena's reasons for failing a query when a file that it listed was deleted.
var fileGone = regexp.MustCompile(`The specified key does not exist|NoSuchKey|HIVE_FILE_NOT_FOUND`)

// retryWaits holds the wait before each repeat of a query that the compactor made fail. Deleting
// a day's files takes it many requests, so one repeat may not be enough.
var retryWaits = []time.Duration{0, 10 * time.Second, 30 * time.Second, time.Minute}

// Run runs a query and returns its result. If the context ends first, Run stops the query
// so that it is not billed further. It repeats a query that fails because a file has gone.
func Run(ctx context.Context, cfg aws.Config, place Location, sql string, parameters []string) (*Result, error) {
	client := athena.NewFromConfig(cfg)
	for retry := 0; ; retry++ {
		result, err := runOnce(ctx, client, place, sql, parameters)
		if err == nil || retry == len(retryWaits) || !fileGone.MatchString(err.Error()) {
			return result, err
		}
		select {
		case <-time.After(retryWaits[retry]):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

func runOnce(ctx context.Context, client *athena.Client, place Location, sql string, parameters []string) (*Result, error) {
	started, err := client.StartQueryExecution(ctx, &athena.StartQueryExecutionInput{
		QueryString: &sql, ExecutionParameters: parameters, WorkGroup: &place.WorkGroup,
		QueryExecutionContext: &types.QueryExecutionContext{Database: &place.Database},
	})
	if err != nil {
		return nil, fmt.Errorf("starting the query in workgroup %s: %w", place.WorkGroup, err)
	}
	id := started.QueryExecutionId
	execution, err := waitForQuery(ctx, client, id)
	if err != nil {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), stopTimeout)
		defer cancel()
		if _, stopErr := client.StopQueryExecution(ctx, &athena.StopQueryExecutionInput{QueryExecutionId: id}); stopErr != nil {
			err = errors.Join(err, fmt.Errorf("query %s may still be running: %w", aws.ToString(id), stopErr))
		}
		return nil, err
	}
	if status := execution.Status; status.State != types.QueryExecutionStateSucceeded {
		return nil, queryError(aws.ToString(id), status)
	}
	result, err := fetchResult(ctx, client, id)
	if err == nil && execution.Statistics != nil {
		result.ScannedBytes = aws.ToInt64(execution.Statistics.DataScannedInBytes)
	}
	return result, err
}

func waitForQuery(ctx context.Context, client *athena.Client, id *string) (*types.QueryExecution, error) {
	for interval := minPollInterval; ; interval = min(2*interval, maxPollInterval) {
		out, err := client.GetQueryExecution(ctx, &athena.GetQueryExecutionInput{QueryExecutionId: id})
		if err != nil {
			return nil, cmp.Or(ctx.Err(), fmt.Errorf("waiting for the query: %w", err))
		}
		if e := out.QueryExecution; e != nil && e.Status != nil &&
			e.Status.State != types.QueryExecutionStateQueued && e.Status.State != types.QueryExecutionStateRunning {
			return e, nil
		}
		select {
		case <-time.After(interval):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

func queryError(id string, status *types.QueryExecutionStatus) error {
	reason := cmp.Or(aws.ToString(status.StateChangeReason), "Athena gave no reason")
	if status.State == types.QueryExecutionStateCancelled {
		return fmt.Errorf("query %s was cancelled: %s\nIf it reached the workgroup's scan limit, ask for fewer days", id, reason)
	}
	return fmt.Errorf("query %s failed: %s", id, reason)
}

func fetchResult(ctx context.Context, client *athena.Client, id *string) (*Result, error) {
	result := new(Result)
	pages := athena.NewGetQueryResultsPaginator(client, &athena.GetQueryResultsInput{QueryExecutionId: id})
	for first := true; pages.HasMorePages(); first = false {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, fmt.Errorf("fetching the results of query %s: %w", aws.ToString(id), err)
		}
		set := page.ResultSet
		if set == nil || first && (set.ResultSetMetadata == nil || len(set.Rows) == 0) {
			return nil, fmt.Errorf("the results of query %s have no columns", aws.ToString(id))
		}
		if first {
			// The first row repeats the columns' names.
			result.Columns, set.Rows = columnsOf(set.ResultSetMetadata.ColumnInfo), set.Rows[1:]
		}
		for _, row := range set.Rows {
			cells := make([]*string, len(result.Columns))
			for i := range min(len(cells), len(row.Data)) {
				cells[i] = row.Data[i].VarCharValue
			}
			result.Rows = append(result.Rows, cells)
		}
	}
	return result, nil
}

func columnsOf(infos []types.ColumnInfo) (columns []Column) {
	for _, info := range infos {
		numeric := slices.Contains([]string{"integer", "bigint", "double", "decimal"}, aws.ToString(info.Type))
		columns = append(columns, Column{aws.ToString(info.Name), numeric})
	}
	return columns
}
