package cli

import (
	"cmp"
	"context"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/useby/useby/internal/humanize"
	"github.com/useby/useby/shared/api"
	"github.com/useby/useby/shared/client"
)

const (
	completionTimeout = 3 * time.Second
	maxCompletions    = 200
)

// remote holds the flags and the client shared by the commands that call useby's API.
type remote struct {
	*stdio
	address string
	options client.Options
	asJSON  bool
	// api is set once connect has succeeded.
	api *client.Client
}

// bind adds the connection flags and --json, and makes cmd connect before it calls run.
func (r *remote) bind(cmd *cobra.Command, run func(ctx context.Context, args []string) error) *cobra.Command {
	cmd.Flags().BoolVar(&r.asJSON, "json", false, "print the result as JSON")
	return r.bindConnection(cmd, run)
}

// bindConnection is bind for a command that has no result to print.
func (r *remote) bindConnection(cmd *cobra.Command, run func(ctx context.Context, args []string) error) *cobra.Command {
	cmd.Flags().SortFlags = false
	cmd.Flags().StringVar(&r.address, "api", "", "the `URL` of useby's API (default $USEBY_API)")
	cmd.Flags().BoolVar(&r.options.SigV4, "sigv4", false, "sign requests with AWS credentials (automatic for execute-api hosts)")
	cmd.Flags().StringVar(&r.options.Region, "region", "", "sign requests for this AWS `REGION`")
	completeFlag(cmd, "api", cobra.NoFileCompletions)
	completeFlag(cmd, "region", cobra.NoFileCompletions)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := r.connect(cmd.Context(), cmd); err != nil {
			return err
		}
		return run(cmd.Context(), args)
	}
	return cmd
}

func (r *remote) apiAddress() string { return cmp.Or(r.address, os.Getenv("USEBY_API")) }

func (r *remote) connect(ctx context.Context, cmd *cobra.Command) (err error) {
	address := r.apiAddress()
	// An empty --api must not fall back to USEBY_API, which may be another deployment.
	if address == "" || r.address == "" && cmd.Flags().Changed("api") {
		return usageErrorf("no API address; set --api or USEBY_API to the address that useby serve printed, or to the stack's ApiUrl")
	}
	options := r.options
	// Signing flags override USEBY_TOKEN. The token has no flag, because ps would show it.
	if !options.SigV4 && options.Region == "" {
		options.Token = os.Getenv("USEBY_TOKEN")
	}
	r.api, err = client.New(ctx, address, options)
	return err
}

// completion gets shell completions from the API. On an error it offers none.
func (r *remote) completion(find func(ctx context.Context, offer func(word, about string) bool)) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) (words []cobra.Completion, _ cobra.ShellCompDirective) {
		ctx, cancel := context.WithTimeout(cmd.Context(), completionTimeout)
		defer cancel()
		if r.connect(ctx, cmd) == nil {
			find(ctx, func(word, about string) bool {
				if strings.HasPrefix(word, typed) && !slices.Contains(args, word) {
					words = append(words, cobra.CompletionWithDesc(humanize.Safe(word), humanize.Safe(about)))
				}
				return len(words) < maxCompletions
			})
		}
		return words, cobra.ShellCompDirectiveNoFileComp
	}
}

func (r *remote) completeAgents() cobra.CompletionFunc {
	return r.completion(func(ctx context.Context, offer func(word, about string) bool) {
		agents, _ := r.api.Agents(ctx)
		for _, agent := range agents {
			offer(agent.Name, agent.URL)
		}
	})
}

func (r *remote) completePolicies() cobra.CompletionFunc {
	return r.completion(func(ctx context.Context, offer func(word, about string) bool) {
		policies, _ := r.api.Policies(ctx)
		for _, p := range policies {
			offer(p.Name, "revision "+p.Revision)
		}
	})
}

func (r *remote) completeTasks(filter api.Filter) cobra.CompletionFunc {
	return r.completion(func(ctx context.Context, offer func(word, about string) bool) {
		for task, err := range r.matchingTasks(ctx, filter) {
			// Some shells expand the description, so it must not contain text from a caller.
			if err != nil || !offer(task.ID, task.Agent+", "+string(task.State)) {
				return
			}
		}
	})
}
