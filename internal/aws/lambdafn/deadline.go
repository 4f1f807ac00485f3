package lambdafn

import (
	"context"
	"time"
)

// replyMargin is the time reserved for replying. A function that times out sends no reply
// to its trigger, and Lambda ends its process.
const replyMargin = time.Second

// WithReplyMargin returns a context that ends replyMargin before the invocation does.
func WithReplyMargin(ctx context.Context) (context.Context, context.CancelFunc) {
	if deadline, ok := ctx.Deadline(); ok {
		return context.WithDeadline(ctx, deadline.Add(-replyMargin))
	}
	return context.WithCancel(ctx)
}
