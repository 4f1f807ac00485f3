package console

import (
	"github.com/useby/useby/internal/explain"
)

type policiesView struct {
	Policies   []policyView
	OrphanRule string
}

type policyView struct {
	Name, Notes string
	Settings    []explain.Setting
	// Agents are those whose default it is.
	Agents []string
}

func policiesPage(r *request) (*page, error) {
	agents, err := r.agents()
	if err != nil {
		return nil, err
	}
	policies, err := r.api.Policies(r.Context())
	if err != nil {
		return nil, err
	}
	var used, unused []policyView
	for _, p := range policies {
		view := policyView{Name: p.Name, Notes: explain.PolicyNotes(p), Settings: explain.Policy(p)}
		for _, a := range agents {
			if a.Policy == p.Name {
				view.Agents = append(view.Agents, a.Name)
			}
		}
		if view.Agents != nil {
			used = append(used, view)
		} else {
			unused = append(unused, view)
		}
	}
	return &page{Title: "Policies", template: "policies", data: policiesView{append(used, unused...), explain.OrphanRule}}, nil
}
