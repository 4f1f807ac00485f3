package client

import (
	"context"
	"net/http"

	"github.com/useby/useby/shared/api"
)

// Policies returns the policies in force.
func (c *Client) Policies(ctx context.Context) ([]api.NamedPolicy, error) {
	list, err := send[api.PolicyList](ctx, c, &call{method: http.MethodGet, path: "/v1/policies"})
	return list.Policies, err
}

// PublishedPolicies returns the policies that are marked publish. It needs no credential.
func (c *Client) PublishedPolicies(ctx context.Context) ([]api.PublishedPolicy, error) {
	list, err := send[api.PublishedPolicyList](ctx, c, &call{method: http.MethodGet, path: "/.well-known/useby.json", public: true})
	return list.Policies, err
}
