package agent

import (
	"context"
	"errors"
	"io"
)

const (
	// largestReply caps a reply, after decompression.
	largestReply = 16 << 20
	// smallReply is what any call may read without asking for room.
	smallReply = 256 << 10
	// sharedLargeReplies is how many large replies may be held at once, beyond one for each agent.
	sharedLargeReplies = 3
)

var errTooLarge = errors.New("the reply is too large")

// intake bounds the memory that replies take. A large one needs a place, good for
// the largest there can be: replies that each held part of a budget could all be
// stuck waiting for the rest. Each agent has a place that no other can take.
type intake struct {
	own, shared chan struct{}
}

// read returns a whole body. size is its declared size, or negative. The caller
// calls release once it is done with the bytes, even after an error.
func (in intake) read(ctx context.Context, body io.Reader, size int64) (data []byte, release func(), err error) {
	release = func() {}
	if size > largestReply {
		return nil, release, errTooLarge
	}
	if data, err = io.ReadAll(io.LimitReader(body, smallReply)); err != nil || len(data) < smallReply {
		return data, release, err
	}

	place, err := in.take(ctx)
	if err != nil {
		return nil, release, err
	}
	release = func() { <-place }
	for err == nil && len(data) <= largestReply {
		if len(data) == cap(data) {
			// The one byte more is what shows the end, or the excess.
			data = append(make([]byte, 0, min(max(int(size), 4*len(data)), largestReply)+1), data...)
		}
		var n int
		n, err = body.Read(data[len(data):cap(data)])
		data = data[:len(data)+n]
	}
	switch {
	case len(data) > largestReply:
		return nil, release, errTooLarge
	case !errors.Is(err, io.EOF):
		return nil, release, err
	}
	return data, release, nil
}

// take waits for a place, and uses a shared one only if the agent's own is taken.
func (in intake) take(ctx context.Context) (chan struct{}, error) {
	select {
	case in.own <- struct{}{}:
		return in.own, nil
	default:
	}
	select {
	case in.own <- struct{}{}:
		return in.own, nil
	case in.shared <- struct{}{}:
		return in.shared, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}
