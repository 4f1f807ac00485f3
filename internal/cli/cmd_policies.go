package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/useby/useby/shared/api"
)

func policiesCommand(std *stdio) *cobra.Command {
	r := &remote{stdio: std}
	cmd := &cobra.Command{Use: "policies", GroupID: groupAgents, Short: "Explain each configured policy", Args: maxArgs(0)}
	return r.bind(cmd, func(ctx context.Context, _ []string) error {
		policies, err := r.api.Policies(ctx)
		if err != nil {
			return err
		}
		if r.asJSON {
			return r.out.printJSON(api.PolicyList{Policies: policies})
		}
		for _, p := range policies {
			r.out.printPolicy(p)
			r.out.blankLine()
		}
		r.out.printOrphanRule()
		return nil
	})
}
