package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/spf13/cobra"

	"github.com/useby/useby/internal/aws/athena"
	"github.com/useby/useby/internal/aws/athena/workgroup"
	"github.com/useby/useby/internal/humanize"
)

// enquiry is one use of the query command.
type enquiry struct {
	history
	place            workgroup.Place
	stack, contextID string
	asCSV, onlySQL   bool
}

func queryCommand(c *console) *cobra.Command {
	e := &enquiry{history: history{console: c}}
	cmd := &cobra.Command{
		Use:     "query NAME",
		GroupID: groupOutcomes,
		Short:   "Run a saved query in Athena",
		Long:    "Run a saved query in Athena, which bills for the data that it scans. The queries are:\n",
		Example: "  useby query expiry-rate --since 7d\n  useby query context-history --context-id ID --csv",
		Args:    atMost(1),
		RunE:    func(cmd *cobra.Command, args []string) error { return e.run(cmd.Context(), strings.Join(args, "")) },
	}
	var names []cobra.Completion
	for _, q := range athena.Queries() {
		cmd.Long += fmt.Sprintf("\n  %-16s %s", q.Name, q.Description)
		names = append(names, cobra.CompletionWithDesc(q.Name, q.Description))
	}
	cmd.ValidArgsFunction = cobra.FixedCompletions(names, cobra.ShellCompDirectiveNoFileComp)
	textFlag(cmd, &e.contextID, "context-id", "ID", "the context, for context-history", cobra.NoFileCompletions)
	e.flags(cmd, fmt.Sprintf("the last %d days", athena.DefaultDays))
	cmd.Flags().BoolVar(&e.asCSV, "csv", false, "print the result as CSV")
	cmd.Flags().BoolVar(&e.onlySQL, "sql", false, "print the query, and do not run it")
	textFlag(cmd, &e.stack, "stack", "NAME", "the stack whose outputs name the workgroup and database (default $USEBY_STACK, or useby)", cobra.NoFileCompletions)
	textFlag(cmd, &e.place.WorkGroup, "workgroup", "NAME", "the Athena workgroup (default $USEBY_WORKGROUP, or the stack's)", cobra.NoFileCompletions)
	textFlag(cmd, &e.place.Database, "database", "NAME", "the Glue database (default $USEBY_DATABASE, or the stack's)", cobra.NoFileCompletions)
	return cmd
}

func (e *enquiry) run(ctx context.Context, name string) error {
	q, err := e.choose(name)
	if err != nil {
		return err
	}
	if e.window.Since.IsZero() && !e.window.Until.IsZero() {
		e.window.Since = e.window.Until.AddDate(0, 0, -athena.DefaultDays)
	}
	sql := q.SQL(e.window.Since, e.window.Until)
	if e.onlySQL {
		e.out.write(sql)
		return nil
	}
	var parameters []string
	if q.TakesContext {
		parameters = []string{athena.Literal(e.contextID)}
	}
	cfg, err := e.aws(ctx)
	if err != nil {
		return err
	}
	place, err := e.find(ctx, cfg)
	if err != nil {
		return err
	}
	e.err.status(e.err.paint(dim, "Waiting for Athena…"))
	result, err := workgroup.Run(ctx, cfg, place, sql, parameters)
	e.err.status("")
	if err != nil {
		return err
	}
	return e.print(result)
}

func (e *enquiry) choose(name string) (athena.Query, error) {
	queries := athena.Queries()
	var names []string
	for _, q := range queries {
		names = append(names, q.Name)
	}
	switch i := slices.Index(names, name); {
	case name == "":
		return athena.Query{}, usageErrorf("no query given; name one of %s", strings.Join(names, ", "))
	case i < 0:
		return athena.Query{}, usageErrorf("unknown query %q; %s", name, humanize.Hint(name, names))
	case e.asJSON && e.asCSV, e.onlySQL && (e.asJSON || e.asCSV):
		return athena.Query{}, usageErrorf("give only one of --json, --csv and --sql")
	case queries[i].TakesContext && e.contextID == "" && !e.onlySQL:
		return athena.Query{}, usageErrorf("%s needs --context-id", name)
	case !queries[i].TakesContext && e.contextID != "":
		return athena.Query{}, usageErrorf("%s covers every context; leave --context-id out", name)
	default:
		return queries[i], nil
	}
}

// find fills in the place from the environment, and then from the stack. A stack
// that is named by flag outranks the environment, which may be another's.
func (e *enquiry) find(ctx context.Context, cfg aws.Config) (workgroup.Place, error) {
	place := e.place
	fill := func(from workgroup.Place) {
		place = workgroup.Place{WorkGroup: cmp.Or(place.WorkGroup, from.WorkGroup), Database: cmp.Or(place.Database, from.Database)}
	}
	if e.stack == "" {
		fill(workgroup.Place{WorkGroup: os.Getenv("USEBY_WORKGROUP"), Database: os.Getenv("USEBY_DATABASE")})
	}
	if place.WorkGroup != "" && place.Database != "" {
		return place, nil
	}
	deployed, err := workgroup.OfStack(ctx, cfg, cmp.Or(e.stack, os.Getenv("USEBY_STACK"), "useby"))
	if err != nil {
		return place, fmt.Errorf("%w\nName the stack with --stack, or give --workgroup and --database", err)
	}
	fill(deployed)
	return place, nil
}

func (e *enquiry) print(result *workgroup.Result) error {
	period := ""
	if e.window.Since.IsZero() {
		period = fmt.Sprintf(" from the last %d days", athena.DefaultDays)
	}
	defer e.err.say(dim, "%s%s; Athena scanned %.1f MB.", humanize.CountGrouped(len(result.Rows), "row"), period, float64(result.ScannedBytes)/1e6)
	switch {
	case e.asJSON:
		return e.out.json(viewResult(result))
	case e.asCSV:
		e.out.resultCSV(result)
	case len(result.Rows) > 0:
		e.out.resultTable(result)
	}
	return nil
}
