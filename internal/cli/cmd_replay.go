package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/aws/aws-sdk-go-v2/service/lambda"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/spf13/cobra"

	"github.com/useby/useby/internal/aws/deployment/outputs"
	"github.com/useby/useby/internal/aws/s3log"
	"github.com/useby/useby/internal/aws/sqsdelivery"
	"github.com/useby/useby/internal/cli/replay"
	"github.com/useby/useby/internal/config"
	"github.com/useby/useby/internal/core/notify"
	"github.com/useby/useby/internal/core/store"
	"github.com/useby/useby/internal/humanize"
	"github.com/useby/useby/internal/local/logfolder"
	"github.com/useby/useby/internal/local/outbox"
)

// replayOptions holds the flags and the result of useby replay.
type replayOptions struct {
	*stdio
	stack, region, data, config string
	kind                        replay.Kind
	asJSON                      bool

	view replayView
}

type replayView struct {
	Applied bool          `json:"applied"`
	Items   []replay.Item `json:"items"`
}

func replayCommand(std *stdio) *cobra.Command {
	r := &replayOptions{stdio: std, view: replayView{Items: []replay.Item{}}}
	cmd := &cobra.Command{
		Use:     "replay",
		GroupID: groupRun,
		Short:   "Send failed stream batches and webhooks again",
		Long: `List the items that useby stopped retrying. With --apply, send them again. The kinds are:

  batch     DynamoDB stream records that the recorder or the notifier failed to process
  change    a change to a task that the recorder could not read
  delivery  a webhook, Slack message or email

An item is removed only after it has been sent or queued, so it is safe to run this again.`,
		Example: "  useby replay --stack useby\n  useby replay --stack useby --kind batch --apply\n  useby replay --data useby-data --apply",
		Args:    maxArgs(0),
		RunE:    func(cmd *cobra.Command, _ []string) error { return r.run(cmd.Context()) },
	}
	cmd.Flags().SortFlags = false
	cmd.Flags().BoolVar(&r.view.Applied, "apply", false, "send them; without this, nothing is changed")
	choiceFlag(cmd, &r.kind, "kind", replay.Batch, replay.Change, replay.Delivery)
	textFlag(cmd, &r.stack, "stack", "NAME", "the stack on AWS (default $USEBY_STACK)", cobra.NoFileCompletions)
	textFlag(cmd, &r.region, "region", "REGION", "the stack's region (default that of your AWS configuration)", cobra.NoFileCompletions)
	textFlag(cmd, &r.data, "data", "FOLDER", "the data folder of useby serve, instead of a stack", cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs))
	textFlag(cmd, &r.config, "config", "FILE", "the configuration that goes with --data (default useby.yaml)", cobra.FixedCompletions(nil, cobra.ShellCompDirectiveDefault))
	cmd.Flags().BoolVar(&r.asJSON, "json", false, "print the result as JSON")
	return cmd
}

func (r *replayOptions) run(ctx context.Context) (err error) {
	switch stack := cmp.Or(r.stack, os.Getenv("USEBY_STACK")); {
	case r.data != "" && r.stack+r.region != "":
		return usageErrorf("--data is for useby serve, and --stack and --region for AWS; give one or the other")
	case r.data != "":
		err = r.replayFolder(ctx)
	case r.config != "":
		return usageErrorf("--config goes with --data; a stack has its own configuration")
	case stack == "":
		return usageErrorf("no deployment given; set --stack to the stack's name, or --data to the data folder of useby serve")
	default:
		err = r.replayStack(ctx, stack)
	}
	// If listing failed, do not print that there is nothing to replay.
	if err != nil && len(r.view.Items) == 0 {
		return err
	}
	return errors.Join(err, r.printResult())
}

func (r *replayOptions) replayStack(ctx context.Context, name string) error {
	awsConfig, err := loadAWSConfig(ctx, r.region)
	if err != nil {
		return err
	}
	stack, err := outputs.ByName(ctx, awsConfig, name)
	if err := cmp.Or(err, stack.Require(outputs.LogBucket, outputs.FailedBatches, outputs.FailedDeliveries, outputs.Recorder, outputs.Notifier)); err != nil {
		return err
	}
	out, buckets := stack.Outputs, newS3Client(awsConfig)
	batches, batchesErr := replay.InBucket(buckets, out[outputs.FailedBatches])
	log, logErr := replay.InBucket(buckets, out[outputs.LogBucket])
	if err := errors.Join(batchesErr, logErr); err != nil {
		return err
	}
	consumers := map[string]string{out[outputs.Recorder]: "recorder", out[outputs.Notifier]: "notifier"}
	return errors.Join(
		r.replaySource(ctx, replay.Batch, replay.Batches{Items: batches, Lambda: lambda.NewFromConfig(awsConfig), Consumers: consumers}),
		r.replaySource(ctx, replay.Change, replay.Changes{Items: log, Log: s3log.New(buckets, out[outputs.LogBucket]), Decode: replay.FromStream}),
		r.replaySource(ctx, replay.Delivery, replay.Deliveries{Undelivered: sqsdelivery.Queues{Client: sqs.NewFromConfig(awsConfig), Failed: out[outputs.FailedDeliveries]}}),
	)
}

func (r *replayOptions) replayFolder(ctx context.Context) error {
	// Check first, because outbox.Open would create the file in any folder.
	path := filepath.Join(r.data, outbox.File)
	if _, err := os.Stat(path); err != nil {
		return fmt.Errorf("%s is not a data folder of useby serve: %w", r.data, err)
	}
	cfg, err := config.Load(cmp.Or(r.config, "useby.yaml"))
	if err != nil {
		return err
	}
	box, err := outbox.Open(path, notify.Webhooks(cfg))
	if err != nil {
		return err
	}
	return errors.Join(
		r.replaySource(ctx, replay.Change, replay.Changes{Items: replay.InFolder(r.data), Log: logfolder.Bucket(r.data), Decode: store.DecodeChange}),
		r.replaySource(ctx, replay.Delivery, replay.Deliveries{Undelivered: replay.Outbox{Outbox: box}}),
		box.Close(),
	)
}

func (r *replayOptions) replaySource(ctx context.Context, kind replay.Kind, source replay.Source) error {
	if r.kind != "" && r.kind != kind {
		return nil
	}
	defer r.err.setStatusLine("")
	return source.Replay(ctx, r.view.Applied, func(item replay.Item) {
		r.view.Items = append(r.view.Items, item)
		r.err.setStatusLine(r.err.styled(dim, humanize.CountGrouped(len(r.view.Items), "item")+" so far…"))
	})
}

func (r *replayOptions) printResult() error {
	count := map[replay.Status]int{}
	for _, item := range r.view.Items {
		count[item.Status]++
	}
	if r.asJSON {
		if err := r.out.printJSON(r.view); err != nil {
			return err
		}
	} else {
		r.printItems()
	}
	switch {
	case len(r.view.Items) == 0:
		r.err.printLine(plain, "There is nothing to replay.")
	case count[replay.Ready] > 0:
		r.err.printLine(plain, "Nothing was changed. Add --apply to send %s.", humanize.CountGrouped(count[replay.Ready], "item"))
	case count[replay.Sent] > 0 && r.data != "":
		r.err.printLine(green, "Sent %s. Any deliveries are queued until useby serve starts again.", humanize.CountGrouped(count[replay.Sent], "item"))
	case count[replay.Sent] > 0:
		r.err.printLine(green, "Sent %s.", humanize.CountGrouped(count[replay.Sent], "item"))
	}
	if kept := count[replay.Kept]; kept > 0 {
		return fmt.Errorf("%s cannot be sent, but nothing was lost; fix the cause and run this again", humanize.CountGrouped(kept, "item"))
	}
	return nil
}

func (r *replayOptions) printItems() {
	if len(r.view.Items) == 0 {
		return
	}
	rows := [][]cell{heading("STATUS", "KIND", "TO", "FAILED", "CONTENTS", "REASON")}
	for _, item := range r.view.Items {
		colour, when, why := green, "", item.Cause
		if item.Status == replay.Kept {
			colour, why = red, item.Problem+" ("+item.Name+")"
		}
		if !item.At.IsZero() {
			when = humanize.Relative(item.At, r.now())
		}
		rows = append(rows, []cell{{colour, string(item.Status)}, {plain, string(item.Kind)}, {plain, item.To}, {plain, when}, {plain, item.About}, {plain, why}})
	}
	r.out.printTable(0, rows)
}
