package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/useby/useby/internal/analytics/logscan"
	"github.com/useby/useby/internal/aws/deployment/outputs"
	"github.com/useby/useby/internal/cli/smoke"
	"github.com/useby/useby/shared/policy"
)

// smokePatience outlasts the two minutes that can pass between scheduled sweeps.
const smokePatience = policy.Duration(3 * time.Minute)

// smokeTest is one use of the smoke command.
type smokeTest struct {
	remote
	agent, from, stack string
	patience           policy.Duration
	// base is the API's address, with no route.
	base *url.URL
}

func smokeCommand(c *console) *cobra.Command {
	s := &smokeTest{remote: remote{console: c}, patience: smokePatience}
	cmd := &cobra.Command{
		Use:     "smoke",
		GroupID: groupRun,
		Short:   "Check that a deployment works, from registration to the log",
		Long: `Register a dummy task, wait for the sweeper to poll the agent for it, release it,
and wait for its row in the log. The task's id is random and its policy is durable,
so the test cannot cancel anything.`,
		Example: "  useby smoke --api https://a1b2c3d4e5.execute-api.eu-west-2.amazonaws.com\n  useby smoke --api http://127.0.0.1:8080 --from useby-data",
		Args:    atMost(0),
	}
	textFlag(cmd, &s.agent, "agent", "NAME", "the agent to poll (default the first)", s.completeAgents())
	textFlag(cmd, &s.stack, "stack", "NAME", "the stack whose LogBucket to read (default the one with this ApiUrl)", cobra.NoFileCompletions)
	textFlag(cmd, &s.from, "from", "SRC", "read the log from this data folder or s3://BUCKET, instead of the stack's LogBucket", cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs))
	durationFlag(cmd, &s.patience, "timeout", fmt.Sprintf("how long to wait for the sweep, and then for the log (default %s)", smokePatience))
	return s.bind(cmd, s.run)
}

func (s *smokeTest) run(ctx context.Context, _ []string) (err error) {
	if s.from != "" && s.stack != "" {
		return usageErrorf("give only one of --from and --stack")
	}
	address := strings.TrimSpace(cmp.Or(s.address, os.Getenv("USEBY_API")))
	if s.base, err = url.Parse(strings.TrimSuffix(strings.TrimRight(address, "/"), "/v1")); err != nil {
		return err
	}
	options := smoke.Options{
		API: s.api, Agent: s.agent, Log: s.log, Patience: time.Duration(s.patience), Checked: s.print,
		Waiting: func(what string) { s.err.status(s.err.paint(dim, clip("Waiting for "+what+"…", s.err.width-1))) },
	}
	if host := s.base.Hostname(); host != "localhost" && !net.ParseIP(host).IsLoopback() {
		options.Stranger = s.callAsStranger
	}
	report := smoke.Run(ctx, options)
	if s.asJSON {
		err = s.out.json(report)
	}
	if ctx.Err() != nil {
		return ctx.Err()
	} else if !report.Passed {
		return errors.Join(err, fmt.Errorf("the smoke test failed at: %s", strings.Join(report.Failures(), ", ")))
	}
	return err
}

func (s *smokeTest) print(check smoke.Check) {
	if s.err.status(""); s.asJSON {
		return
	}
	colour := map[smoke.Result]style{smoke.Passed: green, smoke.Failed: red, smoke.Skipped: dim}[check.Result]
	// Rows come one at a time, so their columns are padded here.
	rows := [][]cell{{{bold, fmt.Sprintf("%-*s", len(smoke.Registration), check.Part)}, {colour, fmt.Sprintf("%-*s", len(smoke.Skipped), check.Result)}, {plain, check.Detail}}}
	if check.Fix != "" {
		rows = append(rows, []cell{{}, {dim, "fix"}, {yellow, check.Fix}})
	}
	s.out.table(0, rows)
}

func (s *smokeTest) callAsStranger(ctx context.Context) (int, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, s.base.JoinPath("v1", "agents").String(), nil)
	if err != nil {
		return 0, err
	}
	stranger := http.Client{Timeout: time.Minute, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	reply, err := stranger.Do(request)
	if err != nil {
		return 0, err
	}
	return reply.StatusCode, reply.Body.Close()
}

// log finds the log. It asks AWS only if something says that the API is there.
func (s *smokeTest) log(ctx context.Context) (logscan.Source, error) {
	if s.from != "" && !strings.HasPrefix(s.from, logscan.S3Scheme) {
		return logscan.OpenFolder(s.from)
	}
	region := cmp.Or(s.options.Region, gatewayRegion(s.base.Hostname()))
	if s.from+s.stack+region+os.Getenv("AWS_ENDPOINT_URL") == "" && !s.options.SigV4 {
		return nil, errors.New("the API's address does not say where it is")
	}
	cloud, err := loadCloud(ctx, region)
	if err != nil {
		return nil, err
	}
	if s.from != "" {
		return logscan.OpenBucket(bucketClient(cloud), s.from)
	}
	var stack outputs.Stack
	if s.stack != "" {
		stack, err = outputs.Named(ctx, cloud, s.stack)
	} else {
		stack, err = outputs.Serving(ctx, cloud, s.base.String())
	}
	if err := cmp.Or(err, stack.Require(outputs.LogBucket)); err != nil {
		return nil, err
	}
	return logscan.OpenBucket(bucketClient(cloud), stack.Outputs[outputs.LogBucket])
}

// gatewayRegion returns the region in one of API Gateway's host names, or nothing.
func gatewayRegion(host string) string {
	_, rest, _ := strings.Cut(strings.ToLower(host), ".execute-api.")
	region, _, _ := strings.Cut(rest, ".")
	return region
}
