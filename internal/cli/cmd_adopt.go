package cli

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/useby/useby/internal/cli/survey"
	"github.com/useby/useby/internal/config"
	"github.com/useby/useby/internal/core/adopt"
	"github.com/useby/useby/internal/humanize"
	"github.com/useby/useby/shared/api"
	"github.com/useby/useby/shared/policy"
)

// adoptOptions holds the flags of useby adopt.
type adoptOptions struct {
	remote
	agentFlags agentFlags
	path, ids  string
	olderThan  policy.Duration
	apply      bool
}

func adoptCommand(std *stdio) *cobra.Command {
	a := &adoptOptions{remote: remote{stdio: std}}
	cmd := &cobra.Command{
		Use:     "adopt AGENT",
		GroupID: groupAgents,
		Short:   "Count an agent's open tasks, and start watching them",
		Long: `List an agent's open tasks, count them by state and age, and show what its policy
would do to them. With --apply, register them, after which the policy may cancel
them. The agent is called from this machine.`,
		Example:           "  useby adopt helpdesk --older-than 7d\n  useby adopt helpdesk --older-than 7d --apply\n  useby adopt quotes --ids ids.txt",
		Args:              maxArgs(1),
		ValidArgsFunction: a.completeAgents(),
	}
	cmd.Flags().StringVar(&a.path, "config", "useby.yaml", "the `FILE` that says how to call the agent")
	durationFlag(cmd, &a.olderThan, "older-than", "only tasks whose status has not changed for this long")
	textFlag(cmd, &a.ids, "ids", "FILE", "for an agent without ListTasks: a file of task ids, one per line, or - for standard input",
		cobra.FixedCompletions(nil, cobra.ShellCompDirectiveDefault))
	cmd.Flags().BoolVar(&a.apply, "apply", false, "register the tasks")
	a.agentFlags.add(cmd)
	a.bind(cmd, a.run)

	// A preview also works without a running useby, so connect only if there is one to use.
	connected := cmd.RunE
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if a.apply || cmd.Flags().Changed("api") || os.Getenv("USEBY_API") != "" {
			return connected(cmd, args)
		}
		return a.run(cmd.Context(), args)
	}
	return cmd
}

func (a *adoptOptions) run(ctx context.Context, args []string) error {
	if len(args) == 0 {
		return usageErrorf("no agent given; name one of the agents in %s", a.path)
	}
	cfg, err := config.Load(a.path)
	if err != nil {
		return err
	}
	settings, known := cfg.Agents[args[0]]
	if !known {
		return fmt.Errorf("%s has no agent %q; %s", a.path, args[0], humanize.Hint(args[0], slices.Sorted(maps.Keys(cfg.Agents))))
	}
	if err := survey.CheckNoDuplicate(cfg.Agents, settings.Name); err != nil {
		return err
	}
	p := cfg.Policies[settings.Policy]
	view := adoptionView{Agent: settings.Name, Policy: api.NamedPolicy{Name: settings.Policy, Revision: p.Revision(), Policy: p}}
	if a.api != nil {
		if view.Policy, view.Paused, err = a.deployedPolicy(ctx, cfg, settings); err != nil {
			return err
		}
	}

	found, err := a.findTasks(ctx, cfg, settings)
	if err != nil {
		return err
	}
	chosen := view.count(found, a.olderThan, a.now())
	if !a.asJSON {
		a.printPreview(view)
	}
	if a.apply {
		err = a.register(ctx, &view, chosen)
	}
	if a.asJSON {
		err = errors.Join(err, a.out.printJSON(view))
	} else {
		a.printResult(view)
	}
	if err == nil && len(view.Failures) > 0 {
		return fmt.Errorf("%s failed; it is safe to run this again", humanize.Count(len(view.Failures), "task"))
	}
	return err
}

// deployedPolicy returns the agent's policy in the running useby, which may differ
// from the file's, and whether the agent is paused. It fails if the running useby
// could confuse this agent's tasks with another agent's.
func (a *adoptOptions) deployedPolicy(ctx context.Context, cfg *config.Config, settings config.Agent) (p api.NamedPolicy, paused bool, err error) {
	agents, err := a.api.Agents(ctx)
	if err != nil {
		return p, false, err
	}
	sameURL := func(other api.Agent) bool {
		return strings.TrimRight(other.URL, "/") == strings.TrimRight(settings.URL, "/")
	}
	i := slices.IndexFunc(agents, func(other api.Agent) bool { return other.Name == settings.Name && sameURL(other) })
	if i < 0 {
		return p, false, fmt.Errorf("the running useby has no agent %q at %s; deploy %s first, or set --config to the deployed file", settings.Name, settings.URL, a.path)
	}
	for _, other := range agents {
		// Two agents at one url may share their tasks. Only the file can show that they do not.
		if inFile := cfg.Agents[other.Name]; sameURL(other) && !sameURL(api.Agent{URL: inFile.URL}) {
			return p, false, fmt.Errorf("in the running useby, %w", survey.DuplicateAgentError(settings.Name, other.Name))
		}
	}
	policies, err := a.api.Policies(ctx)
	if err != nil {
		return p, false, err
	}
	for _, p := range policies {
		if p.Name == agents[i].Policy {
			return p, agents[i].Paused, nil
		}
	}
	return p, false, fmt.Errorf("the running useby has no policy %q; if it is being deployed, try again", agents[i].Policy)
}

// findTasks lists all the tasks before any is adopted, so that nothing changes if the
// listing fails halfway.
func (a *adoptOptions) findTasks(ctx context.Context, cfg *config.Config, settings config.Agent) (survey.Result, error) {
	pool, err := a.agentFlags.pool(ctx, cfg)
	if err != nil {
		return survey.Result{}, err
	}
	defer pool.Close()
	defer a.err.setStatusLine("")
	if a.ids != "" {
		ids, err := a.readIDs(ctx, a.ids)
		if err != nil {
			return survey.Result{}, err
		}
		return survey.LookUp(ctx, pool, settings, ids, func(done int) { a.err.showProgress(done, len(ids), 0) })
	}
	found, err := survey.List(ctx, pool, settings, func(n int) {
		a.err.setStatusLine(a.err.styled(dim, "Found "+humanize.Count(n, "task")+"…"))
	})
	if errors.Is(err, adopt.ErrNothingShown) {
		// The agent may just be new.
		a.err.printLine(yellow, "Note: %v.", err)
		return found, nil
	}
	return found, err
}

func (a *adoptOptions) register(ctx context.Context, view *adoptionView, tasks []adopt.Listed) error {
	view.Applied = true
	for _, id := range view.Unknown {
		view.Failures = append(view.Failures, survey.Failure{TaskID: id, Error: "the agent has no such task, or hides it from this credential"})
	}
	entries := make([]entry, len(tasks))
	for i, t := range tasks {
		entries[i].registration = adopt.Registration(view.Agent, t)
	}
	results, err := a.registerEntries(ctx, entries, true)
	for i, result := range results {
		switch {
		case result.Error != nil:
			view.Failures = append(view.Failures, survey.Failure{TaskID: tasks[i].TaskID, Error: result.Error.Error()})
		case result.Status == http.StatusCreated:
			view.Adopted++
		default:
			view.Known++
		}
	}
	if err != nil {
		return fmt.Errorf("stopped after %d of %s; it is safe to run this again: %w", len(results), humanize.Count(len(tasks), "task"), err)
	}
	return nil
}
