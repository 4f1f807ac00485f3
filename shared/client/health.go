package client

import (
	"context"
	"fmt"
	"net/http"

	"github.com/useby/useby/shared/api"
)

// Health returns nil if the API is up. It needs no credential.
func (c *Client) Health(ctx context.Context) error {
	health, err := send[api.Health](ctx, c, &call{method: http.MethodGet, path: "/healthz", public: true})
	if err == nil && health.Status != "ok" {
		return fmt.Errorf("the reply from %s is not useby's; check the address", c.base)
	}
	return err
}
