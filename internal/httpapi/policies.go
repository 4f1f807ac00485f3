package httpapi

import "github.com/useby/useby/shared/api"

func listPolicies(r *request, _, _ none) (int, api.PolicyList, error) {
	return defaultStatus(r.control.Policies(), nil)
}

func listPublishedPolicies(r *request, _, _ none) (int, api.PublishedPolicyList, error) {
	return defaultStatus(r.control.Published(), nil)
}
