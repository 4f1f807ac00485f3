package trino

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
)

// Result is all of a query's rows, as text. A cell is nil where SQL has null.
type Result struct {
	Columns []struct{ Name, Type string }
	Rows    [][]*string
}

type page struct {
	Result
	NextURI string
	Data    [][]json.RawMessage
	Error   *struct{ Message string }
}

// Query runs a statement in a schema of the hive catalog.
func (s *Server) Query(ctx context.Context, schema, sql string) (Result, error) {
	var result Result
	for method, url := http.MethodPost, s.url+"/v1/statement"; url != ""; method, sql = http.MethodGet, "" {
		p, err := fetch(ctx, method, url, schema, sql)
		if err != nil {
			return Result{}, err
		}
		if url = p.NextURI; p.Columns != nil {
			result.Columns = p.Columns
		}
		for _, values := range p.Data {
			cells := make([]*string, len(values))
			for i, value := range values {
				// A number or a boolean is already text.
				if json.Unmarshal(value, &cells[i]) != nil {
					cells[i] = new(string(value))
				}
			}
			result.Rows = append(result.Rows, cells)
		}
	}
	return result, nil
}

func fetch(ctx context.Context, method, url, schema, sql string) (p page, _ error) {
	request, err := http.NewRequestWithContext(ctx, method, url, strings.NewReader(sql))
	if err != nil {
		return p, err
	}
	request.Header = http.Header{"X-Trino-User": {"test"}, "X-Trino-Catalog": {"hive"}, "X-Trino-Schema": {schema}}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return p, err
	}
	defer response.Body.Close()
	if err := json.NewDecoder(response.Body).Decode(&p); err != nil {
		return p, fmt.Errorf("a reply of %s: %w", response.Status, err)
	}
	if p.Error != nil {
		return p, errors.New(p.Error.Message)
	}
	return p, nil
}
