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

// DefaultDays is how many days a query covers by default.
const DefaultDays = 30

//go:embed fragments.sql queries/*.sql
var files embed.FS

// Query is a saved query.
type Query struct {
	Name, Description string
	// TakesContext is true if the query has one execution parameter, a context id.
	TakesContext bool

	source string
}

// Queries returns the saved queries, sorted by name. Each is a file in queries/, whose
// first line is its description.
func Queries() (all []Query) {
	entries, _ := files.ReadDir("queries") // Reading an embedded file cannot fail.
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

// windowSQL holds SQL expressions for the start and end of a query's time window. LastDay
// and Before may be empty.
type windowSQL struct {
	Format                           int
	FirstDay, Since, LastDay, Before string
}

// SQL returns the query for the tasks created at or after since, using only the rows from
// before until. A zero since means DefaultDays before the day that the query runs, and a
// zero until means now.
func (q Query) SQL(since, until time.Time) string {
	quoted := func(t time.Time, layout string) string { return Literal(t.UTC().Format(layout)) }
	defaultStart := fmt.Sprintf("CAST(current_date - INTERVAL '%d' DAY AS varchar)", DefaultDays)
	b := windowSQL{Format: eventlog.Format, FirstDay: defaultStart, Since: defaultStart}
	if !since.IsZero() {
		b.FirstDay, b.Since = quoted(since, time.DateOnly), quoted(since, eventlog.TimeLayout)
	}
	if !until.IsZero() {
		b.LastDay, b.Before = quoted(until.Add(-1), time.DateOnly), quoted(until, eventlog.TimeLayout)
	}

	var sql strings.Builder
	fragments := template.Must(template.ParseFS(files, "fragments.sql"))
	if err := template.Must(fragments.New(q.Name).Parse(q.source)).Execute(&sql, b); err != nil {
		panic(err) // A bug in one of the embedded templates.
	}
	return sql.String()
}

// Literal quotes text as an SQL string. Execution parameters need quoting too, because
// Athena reads them as expressions.
func Literal(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }
