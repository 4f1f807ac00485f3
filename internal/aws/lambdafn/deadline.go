// Package lambdafn holds what the Lambda functions have in common. Each handler has
// a package beneath this one, so that no function links another's libraries.
package lambdafn

import (
	"context"
	"time"
)

// margin is the time kept back for replying. A function that times out tells its
// trigger nothing, and loses its process.
const margin = time.Second

// InTime returns a context that ends a margin before the invocation does.
func InTime(ctx context.Context) (context.Context, context.CancelFunc) {
	if deadline, ok := ctx.Deadline(); ok {
		return context.WithDeadline(ctx, deadline.Add(-margin))
	}
	return context.WithCancel(ctx)
}
