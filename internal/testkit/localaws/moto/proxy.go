package moto

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"strings"
	"sync"
)

// proxy passes calls to moto, and serialises those to DynamoDB and to SQS. moto checks a
// condition and writes in two steps, and can lose a message that is sent while it deletes another.
type proxy struct {
	address   string
	transport http.Transport
	dynamo    sync.Mutex
	sqs       sync.Mutex
}

func newProxy(address string) *proxy {
	// moto closes each connection after one call.
	return &proxy{address: address, transport: http.Transport{DisableKeepAlives: true, DisableCompression: true}}
}

func (p *proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	// The body is read before any lock is taken, so that a stalled caller blocks nobody.
	body, err := io.ReadAll(r.Body)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	if err := p.forward(w, r, body); err != nil {
		http.Error(w, "moto: "+err.Error(), http.StatusBadGateway)
	}
}

func (p *proxy) forward(w http.ResponseWriter, r *http.Request, body []byte) error {
	// moto carries on when a caller gives up, so the lock must be held until it answers.
	call := r.Clone(context.WithoutCancel(r.Context()))
	call.URL.Scheme, call.URL.Host, call.RequestURI = "http", p.address, ""
	call.Body, call.ContentLength, call.TransferEncoding = http.NoBody, int64(len(body)), nil
	if len(body) > 0 {
		call.Body = io.NopCloser(bytes.NewReader(body))
	}
	call.Header.Del("Expect")

	reply, err := p.roundTrip(call, body)
	if err != nil {
		return err
	}
	defer reply.Body.Close()
	reply.Header.Del("Connection")
	maps.Copy(w.Header(), reply.Header)
	w.WriteHeader(reply.StatusCode)
	_, _ = io.Copy(w, reply.Body) // This fails only if the caller has disconnected.
	return nil
}

// roundTrip returns once moto has done the work, which is before it sends any header.
func (p *proxy) roundTrip(call *http.Request, body []byte) (*http.Response, error) {
	switch target := call.Header.Get("X-Amz-Target"); {
	case strings.HasPrefix(target, "DynamoDB"):
		p.dynamo.Lock()
		defer p.dynamo.Unlock()
	case strings.HasPrefix(target, "AmazonSQS") && !isLongPoll(body), target == "AWSEvents.PutEvents": // A rule sends to its queue.
		p.sqs.Lock()
		defer p.sqs.Unlock()
	}
	return p.transport.RoundTrip(call)
}

// isLongPoll reports whether an SQS call may wait for a message. Such a call must not hold the
// lock, or no message could be sent.
func isLongPoll(body []byte) bool {
	var call struct{ WaitTimeSeconds int }
	return json.Unmarshal(body, &call) == nil && call.WaitTimeSeconds > 0
}
