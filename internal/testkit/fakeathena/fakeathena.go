// Package fakeathena implements as much of Athena's API as useby calls, for tests.
package fakeathena

import (
	"cmp"
	"encoding/json"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// pageSize is far below Athena's, so that small results take several pages.
const pageSize = 50

// Query is a call of StartQueryExecution.
type Query struct {
	QueryString           string
	ExecutionParameters   []string
	WorkGroup             string
	QueryExecutionContext struct{ Database string }
}

// Column is a column of a result, with a type such as varchar or bigint.
type Column struct{ Name, Type string }

// Answer is how a query ends.
type Answer struct {
	// State is SUCCEEDED unless it is set, and then Reason may say why.
	State, Reason string
	Columns       []Column
	Rows          [][]*string
}

// Athena is an http.Handler. Each query is queued, then runs, then has its answer.
type Athena struct {
	Answer func(Query) Answer
	// Polled, if set, is called with each state that a caller is shown.
	Polled func(state string)

	mu         sync.Mutex
	executions []*execution
}

type execution struct {
	Answer
	polls   int
	stopped bool
}

// Stopped reports whether any query was stopped.
func (a *Athena) Stopped() bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.ContainsFunc(a.executions, func(e *execution) bool { return e.stopped })
}

type call struct {
	Query
	QueryExecutionID string `json:"QueryExecutionId"`
	NextToken        string
}

type reply struct {
	Fault            string     `json:"__type,omitempty"`
	QueryExecutionID string     `json:"QueryExecutionId,omitempty"`
	QueryExecution   *progress  `json:",omitempty"`
	ResultSet        *resultSet `json:",omitempty"`
	NextToken        string     `json:",omitempty"`
}

type progress struct {
	Status     struct{ State, StateChangeReason string }
	Statistics struct{ DataScannedInBytes int }
}

type resultSet struct {
	ResultSetMetadata struct{ ColumnInfo []Column }
	Rows              []row
}

type row struct{ Data []datum }

type datum struct {
	VarCharValue *string `json:",omitempty"`
}

func (a *Athena) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var c call
	out := reply{Fault: "InvalidRequestException"}
	if json.NewDecoder(r.Body).Decode(&c) == nil && strings.Contains(r.Header.Get("Authorization"), "/athena/aws4_request") {
		out = a.serve(strings.TrimPrefix(r.Header.Get("X-Amz-Target"), "AmazonAthena."), c)
	}
	w.Header().Set("Content-Type", "application/x-amz-json-1.1")
	if out.Fault != "" {
		w.WriteHeader(http.StatusBadRequest)
	}
	_ = json.NewEncoder(w).Encode(out) // The caller may have gone.
}

func (a *Athena) serve(action string, c call) reply {
	a.mu.Lock()
	defer a.mu.Unlock()
	if action == "StartQueryExecution" {
		a.executions = append(a.executions, &execution{Answer: a.Answer(c.Query)})
		return reply{QueryExecutionID: strconv.Itoa(len(a.executions))}
	}
	if n, _ := strconv.Atoi(c.QueryExecutionID); n > 0 && n <= len(a.executions) {
		switch e := a.executions[n-1]; {
		case action == "GetQueryExecution":
			e.polls++
			p := new(progress)
			p.Status.State, p.Status.StateChangeReason, p.Statistics.DataScannedInBytes = e.state(), e.Reason, 2_500_000
			if a.Polled != nil {
				a.Polled(e.state())
			}
			return reply{QueryExecution: p}
		case action == "StopQueryExecution":
			e.stopped = true
			return reply{}
		case action == "GetQueryResults" && e.state() == "SUCCEEDED":
			from, _ := strconv.Atoi(c.NextToken)
			return e.page(from)
		}
	}
	return reply{Fault: "InvalidRequestException"}
}

func (e *execution) state() string {
	switch e.polls {
	case 0, 1:
		return "QUEUED"
	case 2:
		return "RUNNING"
	}
	return cmp.Or(e.State, "SUCCEEDED")
}

func (e *execution) page(from int) reply {
	var names []*string
	for _, column := range e.Columns {
		names = append(names, &column.Name)
	}
	rows := append([][]*string{names}, e.Rows...)[from:]
	out := reply{ResultSet: new(resultSet)}
	if len(rows) > pageSize {
		rows, out.NextToken = rows[:pageSize], strconv.Itoa(from+pageSize)
	}
	out.ResultSet.ResultSetMetadata.ColumnInfo = e.Columns
	for _, cells := range rows {
		var r row
		for _, cell := range cells {
			r.Data = append(r.Data, datum{cell})
		}
		out.ResultSet.Rows = append(out.ResultSet.Rows, r)
	}
	return out
}
