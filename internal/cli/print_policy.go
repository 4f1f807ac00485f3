package cli

import (
	"fmt"

	"github.com/useby/useby/internal/explain"
	"github.com/useby/useby/shared/api"
	"github.com/useby/useby/shared/policy"
)

// printPolicy explains a policy. The notes go in brackets after its name.
func (s *styledWriter) printPolicy(p api.NamedPolicy, notes ...string) {
	s.write(s.styled(bold, "Policy "+p.Name) + " " + s.styled(dim, "("+explain.PolicyNotes(p, notes...)+")") + "\n")
	var rows [][]cell
	for _, setting := range explain.Policy(p) {
		// Pad to the longest clock name, so that the columns line up across policies.
		rows = append(rows, []cell{{dim, fmt.Sprintf("%-*s", len(policy.InputRequired), setting.Name)}, cellOf(setting.Line)})
	}
	s.printTable(2, rows)
}

func (s *styledWriter) printOrphanRule() { s.printLine(plain, explain.OrphanRule) }
