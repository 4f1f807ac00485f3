package athena

import (
	"embed"
	"fmt"
	"path"
	"strings"
	"text/template"
	"time"

	"github.com/useby/useby/internal/core/eventlog"
)

// DefaultDays is how far back a query looks unless it is told.
const DefaultDays = 30

//go:embed fragments.sql queries/*.sql
var files embed.FS

// Query is a saved query.
type Query struct {
	Name, Description string
	// TakesContext says that its one execution parameter is a context's id.
	TakesContext bool

	source string
}

// Queries returns the saved queries in order of name. Each is a file that starts
// with its description.
func Queries() (all []Query) {
	entries, _ := files.ReadDir("queries") // They are embedded.
	for _, entry := range entries {
		source, _ := files.ReadFile(path.Join("queries", entry.Name()))
		first, _, _ := strings.Cut(string(source), "\n")
		all = append(all, Query{
			Name: strings.TrimSuffix(entry.Name(), ".sql"), Description: strings.TrimPrefix(first, "-- "),
			TakesContext: strings.Contains(string(source), "?"), source: string(source),
		})
	}
	return all
}

// bounds holds SQL expressions for a window's edges. The last two may be empty.
type bounds struct {
	Format                           int
	FirstDay, Since, LastDay, Before string
}

// SQL returns the query for the tasks created since a time, as they stood at another.
// A zero since means DefaultDays before the day it runs, and a zero until means now.
func (q Query) SQL(since, until time.Time) string {
	quoted := func(t time.Time, layout string) string { return Literal(t.UTC().Format(layout)) }
	recently := fmt.Sprintf("CAST(current_date - INTERVAL '%d' DAY AS varchar)", DefaultDays)
	b := bounds{Format: eventlog.Format, FirstDay: recently, Since: recently}
	if !since.IsZero() {
		b.FirstDay, b.Since = quoted(since, time.DateOnly), quoted(since, eventlog.TimeLayout)
	}
	if !until.IsZero() {
		b.LastDay, b.Before = quoted(until.Add(-1), time.DateOnly), quoted(until, eventlog.TimeLayout)
	}

	var sql strings.Builder
	fragments := template.Must(template.ParseFS(files, "fragments.sql"))
	if err := template.Must(fragments.New(q.Name).Parse(q.source)).Execute(&sql, b); err != nil {
		panic(err) // The query is misspelt in this package.
	}
	return sql.String()
}

// Literal returns text as an SQL string. Athena reads an execution parameter as an
// expression, so those need it too.
func Literal(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }
