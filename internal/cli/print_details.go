package cli

import "github.com/useby/useby/internal/a2a/agent"

// detailRows is a two-column table of names and values.
type detailRows [][]cell

// add appends a row, unless its text is empty.
func (f *detailRows) add(name string, style style, text string) {
	if text != "" {
		*f = append(*f, []cell{{dim, name}, {style, text}})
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
