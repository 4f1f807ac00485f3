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

// queryOptions holds the flags of useby query.
type queryOptions struct {
	logOptions
	place            workgroup.Location
	stack, contextID string
	asCSV, onlySQL   bool
}

func queryCommand(std *stdio) *cobra.Command {
	o := &queryOptions{logOptions: logOptions{stdio: std}}
	cmd := &cobra.Command{
		Use:     "query NAME",
		GroupID: groupOutcomes,
		Short:   "Run a saved query in Athena",
		Long:    "Run a saved query in Athena, which bills for the data that it scans. The queries are:\n",
		Example: "  useby query expiry-rate --since 7d\n  useby query context-history --context-id ID --csv",
		Args:    maxArgs(1),
		RunE:    func(cmd *cobra.Command, args []string) error { return o.run(cmd.Context(), strings.Join(args, "")) },
	}
	var names []cobra.Completion
	for _, q := range athena.Queries() {
		cmd.Long += fmt.Sprintf("\n  %-16s %s", q.Name, q.Description)
		names = append(names, cobra.CompletionWithDesc(q.Name, q.Description))
	}
	cmd.ValidArgsFunction = cobra.FixedCompletions(names, cobra.ShellCompDirectiveNoFileComp)
	textFlag(cmd, &o.contextID, "context-id", "ID", "the context, for context-history", cobra.NoFileCompletions)
	o.addFlags(cmd, fmt.Sprintf("the last %d days", athena.DefaultDays))
	cmd.Flags().BoolVar(&o.asCSV, "csv", false, "print the result as CSV")
	cmd.Flags().BoolVar(&o.onlySQL, "sql", false, "print the query, and do not run it")
	textFlag(cmd, &o.stack, "stack", "NAME", "the stack whose outputs name the workgroup and database (default $USEBY_STACK, or useby)", cobra.NoFileCompletions)
	textFlag(cmd, &o.place.WorkGroup, "workgroup", "NAME", "the Athena workgroup (default $USEBY_WORKGROUP, or the stack's)", cobra.NoFileCompletions)
	textFlag(cmd, &o.place.Database, "database", "NAME", "the Glue database (default $USEBY_DATABASE, or the stack's)", cobra.NoFileCompletions)
	return cmd
}

func (o *queryOptions) run(ctx context.Context, name string) error {
	q, err := o.savedQuery(name)
	if err != nil {
		return err
	}
	if o.window.Since.IsZero() && !o.window.Until.IsZero() {
		o.window.Since = o.window.Until.AddDate(0, 0, -athena.DefaultDays)
	}
	sql := q.SQL(o.window.Since, o.window.Until)
	if o.onlySQL {
		o.out.write(sql)
		return nil
	}
	var parameters []string
	if q.TakesContext {
		parameters = []string{athena.Literal(o.contextID)}
	}
	cfg, err := loadAWSConfig(ctx, o.region)
	if err != nil {
		return err
	}
	place, err := o.findWorkgroup(ctx, cfg)
	if err != nil {
		return err
	}
	o.err.setStatusLine(o.err.styled(dim, "Waiting for Athena…"))
	result, err := workgroup.Run(ctx, cfg, place, sql, parameters)
	o.err.setStatusLine("")
	if err != nil {
		return err
	}
	return o.print(result)
}

func (o *queryOptions) savedQuery(name string) (athena.Query, error) {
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
	case o.asJSON && o.asCSV, o.onlySQL && (o.asJSON || o.asCSV):
		return athena.Query{}, usageErrorf("give only one of --json, --csv and --sql")
	case queries[i].TakesContext && o.contextID == "" && !o.onlySQL:
		return athena.Query{}, usageErrorf("%s needs --context-id", name)
	case !queries[i].TakesContext && o.contextID != "":
		return athena.Query{}, usageErrorf("%s covers every context; leave --context-id out", name)
	default:
		return queries[i], nil
	}
}

// findWorkgroup takes the workgroup and database from the flags, then the environment,
// then the stack. With --stack it ignores the environment, which may be for another
// stack.
func (o *queryOptions) findWorkgroup(ctx context.Context, cfg aws.Config) (workgroup.Location, error) {
	place := o.place
	fill := func(from workgroup.Location) {
		place = workgroup.Location{WorkGroup: cmp.Or(place.WorkGroup, from.WorkGroup), Database: cmp.Or(place.Database, from.Database)}
	}
	if o.stack == "" {
		fill(workgroup.Location{WorkGroup: os.Getenv("USEBY_WORKGROUP"), Database: os.Getenv("USEBY_DATABASE")})
	}
	if place.WorkGroup != "" && place.Database != "" {
		return place, nil
	}
	deployed, err := workgroup.FromStack(ctx, cfg, cmp.Or(o.stack, os.Getenv("USEBY_STACK"), "useby"))
	if err != nil {
		return place, fmt.Errorf("%w\nName the stack with --stack, or give --workgroup and --database", err)
	}
	fill(deployed)
	return place, nil
}

func (o *queryOptions) print(result *workgroup.Result) error {
	period := ""
	if o.window.Since.IsZero() {
		period = fmt.Sprintf(" from the last %d days", athena.DefaultDays)
	}
	defer o.err.printLine(dim, "%s%s; Athena scanned %.1f MB.", humanize.CountGrouped(len(result.Rows), "row"), period, float64(result.ScannedBytes)/1e6)
	switch {
	case o.asJSON:
		return o.out.printJSON(resultViewOf(result))
	case o.asCSV:
		o.out.printQueryCSV(result)
	case len(result.Rows) > 0:
		o.out.printQueryTable(result)
	}
	return nil
}
