package client

import (
	"context"
	"fmt"
	"net/http"

	"github.com/useby/useby/shared/api"
)

// Summary counts the tasks that match, and lists the most urgent.
func (c *Client) Summary(ctx context.Context, q api.SummaryQuery) (api.Summary, error) {
	values := filterQuery(q.Filter, map[string]string{"limit": unlessZero(q.Limit), "offset": unlessZero(q.Offset)})
	summary, err := send[api.Summary](ctx, c, &call{method: http.MethodGet, path: "/v1/summary", query: values})
	if err == nil && summary.At.IsZero() {
		return summary, fmt.Errorf("the reply from %s is not useby's; check the address", c.base)
	}
	return summary, err
}
