package cli

import (
	"maps"
	"slices"

	"github.com/spf13/cobra"

	"github.com/useby/useby/internal/config"
	"github.com/useby/useby/internal/core/control"
	"github.com/useby/useby/internal/humanize"
	"github.com/useby/useby/shared/deadline"
)

func cardCommand(std *stdio) *cobra.Command {
	var path, name string
	cmd := &cobra.Command{
		Use:     "card",
		GroupID: groupAgents,
		Short:   "Print a policy as an entry for an agent card",
		Long:    "Print the entry for an agent card's capabilities.extensions, which tells clients\nthe limits on the agent's tasks. This command makes no network calls.",
		Example: "  useby card --config useby.yaml --policy fresh",
		Args:    maxArgs(0),
		RunE: func(*cobra.Command, []string) error {
			cfg, err := config.Load(path)
			if err != nil {
				return err
			}
			p, known := cfg.Policies[name]
			switch hint := humanize.Hint(name, slices.Sorted(maps.Keys(cfg.Policies))); {
			case name == "":
				return usageErrorf("--policy is required; %s", hint)
			case !known:
				return usageErrorf("unknown policy %.100q; %s", name, hint)
			}
			return std.out.printJSON(deadline.Extension(control.PublicView(name, p)))
		},
	}
	cmd.Flags().StringVar(&path, "config", "useby.yaml", "the `FILE` that holds the policy")
	cmd.Flags().StringVar(&name, "policy", "", "the policy's `NAME` (required)")
	cmd.Flags().Bool("json", false, "no effect; the output is always JSON")
	return cmd
}
