package agent

import (
	"context"
	"errors"
	"io"
)

const (
	// maxReplySize caps a reply, after decompression.
	maxReplySize = 16 << 20
	// smallReplySize is how much a call may read without a slot.
	smallReplySize = 256 << 10
	// sharedLargeReplySlots is the number of slots that all agents share.
	sharedLargeReplySlots = 3
)

var errTooLarge = errors.New("the reply is too large")

// bodyReader limits the memory that replies use. A large reply needs a slot, and a slot
// covers the maximum size. A budget in bytes could deadlock, with each reply holding a
// part and waiting for more. Each agent also has one slot of its own.
type bodyReader struct {
	own, shared chan struct{}
}

// read returns a whole body. size is its declared size, or negative. The caller
// calls release once it is done with the bytes, even after an error.
func (r bodyReader) read(ctx context.Context, body io.Reader, size int64) (data []byte, release func(), err error) {
	release = func() {}
	if size > maxReplySize {
		return nil, release, errTooLarge
	}
	if data, err = io.ReadAll(io.LimitReader(body, smallReplySize)); err != nil || len(data) < smallReplySize {
		return data, release, err
	}

	slot, err := r.acquire(ctx)
	if err != nil {
		return nil, release, err
	}
	release = func() { <-slot }
	for err == nil && len(data) <= maxReplySize {
		if len(data) == cap(data) {
			// The extra byte is needed to see EOF, or that the reply is too large.
			data = append(make([]byte, 0, min(max(int(size), 4*len(data)), maxReplySize)+1), data...)
		}
		var n int
		n, err = body.Read(data[len(data):cap(data)])
		data = data[:len(data)+n]
	}
	switch {
	case len(data) > maxReplySize:
		return nil, release, errTooLarge
	case !errors.Is(err, io.EOF):
		return nil, release, err
	}
	return data, release, nil
}

// acquire waits for a slot. It prefers the agent's own to a shared one.
func (r bodyReader) acquire(ctx context.Context) (chan struct{}, error) {
	select {
	case r.own <- struct{}{}:
		return r.own, nil
	default:
	}
	select {
	case r.own <- struct{}{}:
		return r.own, nil
	case r.shared <- struct{}{}:
		return r.shared, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}
