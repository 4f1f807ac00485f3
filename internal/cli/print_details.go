package cli

import "github.com/useby/useby/internal/a2a/agent"

// detailRows is a table of named findings about one agent.
type detailRows [][]cell

// add leaves out a finding with nothing to say.
func (f *detailRows) add(name string, style style, words string) {
	if words != "" {
		*f = append(*f, []cell{{dim, name}, {style, words}})
	}
}

func (f *detailRows) addProblems(problems []agent.Problem) {
	for _, problem := range problems {
		f.add("problem", red, problem.Text)
		f.add("fix", yellow, problem.Fix)
	}
}

func (s *styledWriter) printAgentResult(name string, passed bool) {
	verdict := cell{red, "failed"}
	if passed {
		verdict = cell{green, "passed"}
	}
	s.write(s.styled(bold, "Agent "+name) + " " + s.styled(verdict.style, verdict.text) + "\n")
}
