package cli

import (
	"encoding/json"
	"strings"
	"unicode"

	"github.com/useby/useby/internal/aws/athena/workgroup"
	"github.com/useby/useby/internal/humanize"
)

// resultView is what query prints as JSON. Columns gives the order of each row's keys.
type resultView struct {
	Columns []string                     `json:"columns"`
	Rows    []map[string]json.RawMessage `json:"rows"`
}

func resultViewOf(result *workgroup.Result) resultView {
	view := resultView{Rows: []map[string]json.RawMessage{}}
	for _, column := range result.Columns {
		view.Columns = append(view.Columns, column.Name)
	}
	for _, row := range result.Rows {
		object := map[string]json.RawMessage{}
		for i, column := range result.Columns {
			if column.Numeric && row[i] != nil && json.Valid([]byte(*row[i])) {
				object[column.Name] = json.RawMessage(*row[i])
			} else {
				object[column.Name], _ = json.Marshal(row[i]) // Text and null always encode.
			}
		}
		view.Rows = append(view.Rows, object)
	}
	return view
}

func (s *styledWriter) printQueryTable(result *workgroup.Result) {
	rows := make([][]cell, 1+len(result.Rows))
	for _, column := range result.Columns {
		rows[0] = append(rows[0], heading(strings.ToUpper(column.Name))...)
	}
	for i, row := range result.Rows {
		for _, value := range row {
			shown := cell{dim, humanize.None}
			if value != nil {
				shown = cell{plain, *value}
			}
			rows[i+1] = append(rows[i+1], shown)
		}
	}
	s.printTable(0, rows)
}

func (s *styledWriter) printQueryCSV(result *workgroup.Result) {
	fields := make([]string, len(result.Columns))
	for i, column := range result.Columns {
		fields[i] = csvTextField(column.Name)
	}
	s.write(strings.Join(fields, ",") + "\n")
	for _, row := range result.Rows {
		for i, value := range row {
			switch {
			case value == nil:
				fields[i] = ""
			case result.Columns[i].Numeric && json.Valid([]byte(*value)):
				fields[i] = *value
			default:
				fields[i] = csvTextField(*value)
			}
		}
		s.write(strings.Join(fields, ",") + "\n")
	}
}

// csvTextField stops a spreadsheet from reading text as a formula, a number or a date.
// Text that does not start with a letter gets a leading apostrophe, which marks it as
// text. It is always quoted, because some spreadsheets also split at semicolons.
func csvTextField(value string) string {
	value = humanize.Safe(value)
	if value != "" && strings.IndexFunc(value, unicode.IsLetter) != 0 {
		value = "'" + value
	}
	return `"` + strings.ReplaceAll(value, `"`, `""`) + `"`
}
