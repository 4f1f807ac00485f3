package cli

import (
	"cmp"
	"context"
	"os"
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

// remote is what every command that calls the API has in common.
type remote struct {
	*stdio
	address string
	options client.Options
	asJSON  bool
	// api is set once connect has succeeded.
	api *client.Client
}

// bind adds the flags that say where the API is, and has cmd connect before it runs.
func (r *remote) bind(cmd *cobra.Command, run func(ctx context.Context, args []string) error) *cobra.Command {
	cmd.Flags().SortFlags = false
	cmd.Flags().BoolVar(&r.asJSON, "json", false, "print the result as JSON")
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

func (r *remote) connect(ctx context.Context, cmd *cobra.Command) (err error) {
	address := cmp.Or(r.address, os.Getenv("USEBY_API"))
	// An empty --api must not fall back to what may be another deployment.
	if address == "" || r.address == "" && cmd.Flags().Changed("api") {
		return usageErrorf("no API address; set --api or USEBY_API to the address that useby serve printed, or to the stack's ApiUrl")
	}
	options := r.options
	// A flag outranks the environment. The token has no flag, which would show in ps.
	if !options.SigV4 && options.Region == "" {
		options.Token = os.Getenv("USEBY_TOKEN")
	}
	r.api, err = client.New(ctx, address, options)
	return err
}

// completion asks the API for a shell's suggestions. If it cannot, there are none.
func (r *remote) completion(find func(ctx context.Context, offer func(word, about string) bool)) cobra.CompletionFunc {
	return func(cmd *cobra.Command, _ []string, typed string) (words []cobra.Completion, _ cobra.ShellCompDirective) {
		ctx, cancel := context.WithTimeout(cmd.Context(), completionTimeout)
		defer cancel()
		if r.connect(ctx, cmd) == nil {
			find(ctx, func(word, about string) bool {
				if strings.HasPrefix(word, typed) {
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
		for task, err := range r.api.Tasks(ctx, filter) {
			// A shell may hand a description to its own expansions, so this holds no caller's text.
			if err != nil || !offer(task.ID, task.Agent+", "+string(task.State)) {
				return
			}
		}
	})
}
