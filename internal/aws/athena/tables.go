// Package athena defines the Athena tables over the logs, and the saved queries. It does
// not call AWS; package workgroup does.
package athena

import (
	"reflect"
	"strings"

	"github.com/useby/useby/internal/core/eventlog"
)

// Partition is the column that both tables are partitioned by: the row's day in UTC.
const Partition = "dt"

// Table is one log. Its name is also that of its folder.
type Table struct {
	Name    string
	Columns []Column
}

// Column is one field of a log's rows.
type Column struct {
	Name string
	// Type is the name that Glue and Hive use.
	Type string
	Doc  string
}

// Tables returns both logs, with the columns that the recorder writes.
func Tables() []Table {
	return []Table{
		{eventlog.Outcomes, columns(reflect.TypeFor[eventlog.Outcome]())},
		{eventlog.Events, columns(reflect.TypeFor[eventlog.Event]())},
	}
}

func columns(row reflect.Type) (all []Column) {
	types := map[reflect.Kind]string{reflect.String: "string", reflect.Bool: "boolean", reflect.Int: "bigint", reflect.Int64: "bigint"}
	for _, field := range reflect.VisibleFields(row) {
		if field.Anonymous {
			continue
		}
		if field.Type.Kind() == reflect.Pointer {
			field.Type = field.Type.Elem()
		}
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		all = append(all, Column{name, types[field.Type.Kind()], field.Tag.Get("doc")})
	}
	return all
}
