package cli

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/useby/useby/internal/analytics/advice"
	"github.com/useby/useby/internal/analytics/logscan"
	"github.com/useby/useby/internal/analytics/stats"
	"github.com/useby/useby/internal/humanize"
	"github.com/useby/useby/internal/input/timestamp"
	"github.com/useby/useby/shared/policy"
)

// logOptions holds the flags shared by the commands that read the logs.
type logOptions struct {
	*stdio
	window logscan.Window
	region string
	asJSON bool
}

func (o *logOptions) addFlags(cmd *cobra.Command, sinceDefault string) {
	o.windowFlag(cmd, &o.window.Since, "since", "only tasks created since this UTC date, time, or duration ago such as 7d (default "+sinceDefault+")")
	o.windowFlag(cmd, &o.window.Until, "until", "ignore everything after this date, time or duration ago; a date includes that whole day")
	textFlag(cmd, &o.region, "region", "REGION", "the AWS region (default that of your AWS configuration)", cobra.NoFileCompletions)
	cmd.Flags().BoolVar(&o.asJSON, "json", false, "print the result as JSON")
	cmd.Flags().SortFlags = false
	cmd.PreRunE = func(*cobra.Command, []string) error {
		if w := o.window; !w.Until.IsZero() && !w.Since.Before(w.Until) {
			return usageErrorf("--since is not before --until, so no task could match")
		}
		return nil
	}
}

func (o *logOptions) windowFlag(cmd *cobra.Command, target *time.Time, name, usage string) {
	onceFlag(cmd, name, "WHEN", usage, func(value string) (err error) {
		if day, err := time.Parse(time.DateOnly, value); err == nil {
			if *target = day; name == "until" {
				*target = day.AddDate(0, 0, 1)
			}
		} else if ago, err := policy.ParseDuration(value); err == nil {
			*target = o.now().Add(-time.Duration(ago)).UTC().Truncate(time.Millisecond)
		} else if *target, err = timestamp.Parse(value); err != nil {
			return fmt.Errorf("%w; or give a day such as 2030-01-02, or a duration such as 7d", err)
		}
		return nil
	})
	completeFlag(cmd, name, cobra.NoFileCompletions)
}

// analysisOptions holds the flags of report and advise, which read the log files directly.
type analysisOptions struct {
	logOptions
	from   string
	keep   float64
	filter stats.Filter
}

// bind adds the flags that select the logs, and makes cmd read them before it calls run.
func (a *analysisOptions) bind(cmd *cobra.Command, run func(*stats.Stats) error) *cobra.Command {
	a.keep = advice.DefaultKeep
	textFlag(cmd, &a.from, "from", "SRC", "the logs: a data folder, or s3://BUCKET with the stack's LogBucket", cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs))
	textFlag(cmd, &a.filter.Agent, "agent", "NAME", "only tasks of this agent", cobra.NoFileCompletions)
	textFlag(cmd, &a.filter.Policy, "policy", "POLICY", "only tasks with this policy", cobra.NoFileCompletions)
	labelFilterFlag(cmd, &a.filter.Labels)
	onceFlag(cmd, "keep", "SHARE", fmt.Sprintf("the fraction of tasks that should finish within a limit (default %g)", advice.DefaultKeep), a.setKeep)
	completeFlag(cmd, "keep", cobra.NoFileCompletions)
	a.addFlags(cmd, "all")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		t, err := a.read(cmd.Context())
		if err != nil {
			return err
		}
		// Print this last, so that it does not scroll out of view.
		defer a.err.printSkipped(t.Coverage)
		return run(t)
	}
	return cmd
}

func (a *analysisOptions) setKeep(value string) error {
	number, percent := strings.CutSuffix(value, "%")
	if percent {
		number += "e-2"
	}
	keep, err := strconv.ParseFloat(number, 64)
	if inRange := keep > 0 && keep <= 0.999999; err != nil || !inRange {
		return errors.New("needs a fraction above 0 and below 1, such as 0.95 or 95%; no limit can be estimated for 100% of tasks")
	}
	a.keep = keep
	return nil
}

// openLogs opens the logs that --from names.
func openLogs(ctx context.Context, from, region string) (logscan.Source, error) {
	if from == "" {
		return nil, usageErrorf("no logs given; set --from to the data folder of useby serve, or to s3://BUCKET with the stack's LogBucket")
	}
	if !strings.HasPrefix(from, logscan.S3Scheme) {
		return logscan.OpenFolder(from)
	}
	cfg, err := loadAWSConfig(ctx, region)
	if err != nil {
		return nil, err
	}
	return logscan.OpenBucket(newS3Client(cfg), from)
}

func (a *analysisOptions) read(ctx context.Context) (*stats.Stats, error) {
	const redraws = 200
	source, err := openLogs(ctx, a.from, a.region)
	if err != nil {
		return nil, err
	}
	a.err.setStatusLine(a.err.styled(dim, "Listing files…"))
	defer a.err.setStatusLine("")
	return stats.Read(ctx, source, stats.Selection{Window: a.window, Filter: a.filter}, func(done, total int) {
		if done%(total/redraws+1) == 0 {
			a.err.showProgress(done, total, 0)
		}
	})
}

func (a *analysisOptions) printEmpty(t *stats.Stats) {
	switch {
	case t.Filter != stats.Filter{} && !t.Horizon.IsZero():
		a.err.printLine(plain, "The logs have no tasks with %s in that period.", t.Filter.String())
	case t.Window == logscan.Window{}:
		a.err.printLine(plain, "No tasks yet: %s has no rows under outcomes/ or events/.", a.from)
	default:
		a.err.printLine(plain, "No tasks were created in that period.")
	}
}

// printSkipped lists the files and rows that a scan could not use.
func (s *styledWriter) printSkipped(c logscan.Coverage) {
	if len(c.Skipped) == 0 {
		return
	}
	s.blankLine()
	for _, file := range c.Skipped {
		if file.Rows > 0 {
			s.printLine(plain, "Skipped %s of %s: %s.", humanize.CountGrouped(file.Rows, "row"), file.File, file.Reason)
		} else {
			s.printLine(plain, "Skipped %s: %s.", file.File, file.Reason)
		}
	}
	s.printLine(yellow, "Skipped all or part of %s of %s.", humanize.Number(len(c.Skipped)), humanize.CountGrouped(c.Files, "file"))
}
