package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/useby/useby/internal/testkit/localaws/template"
)

// destinationRules synthesises a stack whose one webhook lists these agents. It checks that each
// agent has exactly one rule, and returns the rule of each.
func destinationRules(t *testing.T, agents []string) (*stack, map[string]string) {
	t.Helper()
	dir, text := t.TempDir(), "agents:\n"
	for _, name := range agents {
		text += fmt.Sprintf("  %s: {url: \"https://%[1]s.example.com\"}\n", name)
	}
	text += "notify: [{webhook: \"https://ops.example.com\", agents: [" + strings.Join(agents, ", ") + "]}]\n"
	file := filepath.Join(dir, "useby.yaml")
	if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	s := &stack{name: fmt.Sprint("agents-", len(agents))}
	if err := synthesise(newApp(filepath.Join(outdir, s.name), map[string]any{"config": file})); err != nil {
		t.Fatal(err)
	}
	s.once = func() (*template.Template, error) { return template.Read(filepath.Join(outdir, s.name, templateFile)) }

	ruleOf := map[string]string{}
	var listed []string
	for id, rule := range propertiesByID[struct{ EventPattern json.RawMessage }](t, s, "AWS::Events::Rule") {
		if rule.EventPattern == nil {
			continue
		}
		own := decode[struct {
			Detail struct{ Task struct{ Agent []string } }
		}](t, rule.EventPattern).Detail.Task.Agent
		if len(own) == 0 || len(rule.EventPattern) > 2048 {
			t.Errorf("%s has %d agents in %d characters", id, len(own), len(rule.EventPattern))
		}
		for _, name := range own {
			ruleOf[name], listed = id, append(listed, name)
		}
	}
	equal(t, "the rules' agents", listed, slices.Clone(agents))
	return s, ruleOf
}

func TestADestinationTakesAnyNumberOfAgents(t *testing.T) {
	var agents []string
	for i := range 600 {
		agents = append(agents, fmt.Sprintf("customer-support-agent-%d", i))
	}
	_, few := destinationRules(t, agents[:40])
	first := few[agents[0]]
	if !strings.HasSuffix(first, "Rule") || len(valuesOf(few)) != 1 {
		t.Fatalf("a short list has the rules %v, want one with the released id", valuesOf(few))
	}

	// A deploy must miss no event. So an agent may only move to a new rule, which its old rule
	// waits for. Going back, the new rule is deleted after the old one has taken its agents.
	before := few
	for _, n := range []int{80, 81, 600} {
		s, after := destinationRules(t, agents[:n])
		if !slices.Contains(valuesOf(after), first) {
			t.Errorf("%d agents: %s is gone", n, first)
		}
		moves := map[[2]string]bool{}
		for name, old := range before {
			if after[name] != old {
				moves[[2]string{old, after[name]}] = true
			}
		}
		for move := range moves {
			if from, to := move[0], move[1]; slices.Contains(valuesOf(before), to) || !waitsFor(t, s, from, to) {
				t.Errorf("%d agents: one moves from %s to %s, which is not new or is not created first", n, from, to)
			}
		}
		before = after
	}
}

func valuesOf(m map[string]string) (distinct []string) {
	for _, value := range m {
		if !slices.Contains(distinct, value) {
			distinct = append(distinct, value)
		}
	}
	return distinct
}

// waitsFor reports whether a resource depends on another, directly or not.
func waitsFor(t *testing.T, s *stack, id, other string) bool {
	return slices.ContainsFunc(dependencies(t, s, id), func(next string) bool { return next == other || waitsFor(t, s, next, other) })
}
