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

// front passes calls to moto, and DynamoDB's and SQS's one at a time. moto checks a
// condition and writes in two steps, and can lose a message sent while it deletes another.
type front struct {
	address   string
	transport http.Transport
	dynamo    sync.Mutex
	sqs       sync.Mutex
}

func newFront(address string) *front {
	// moto closes each connection after one call.
	return &front{address: address, transport: http.Transport{DisableKeepAlives: true, DisableCompression: true}}
}

func (f *front) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	// The call is read whole first, so that a stalled caller holds nobody up.
	body, err := io.ReadAll(r.Body)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	if err := f.pass(w, r, body); err != nil {
		http.Error(w, "moto: "+err.Error(), http.StatusBadGateway)
	}
}

func (f *front) pass(w http.ResponseWriter, r *http.Request, body []byte) error {
	// moto carries on when a caller gives up, so the lock must be held until it answers.
	call := r.Clone(context.WithoutCancel(r.Context()))
	call.URL.Scheme, call.URL.Host, call.RequestURI = "http", f.address, ""
	call.Body, call.ContentLength, call.TransferEncoding = http.NoBody, int64(len(body)), nil
	if len(body) > 0 {
		call.Body = io.NopCloser(bytes.NewReader(body))
	}
	call.Header.Del("Expect")

	reply, err := f.roundTrip(call, body)
	if err != nil {
		return err
	}
	defer reply.Body.Close()
	reply.Header.Del("Connection")
	maps.Copy(w.Header(), reply.Header)
	w.WriteHeader(reply.StatusCode)
	_, _ = io.Copy(w, reply.Body) // A failure here means that the caller has gone.
	return nil
}

// roundTrip returns once moto has done the work, which is before it sends any header.
func (f *front) roundTrip(call *http.Request, body []byte) (*http.Response, error) {
	switch target := call.Header.Get("X-Amz-Target"); {
	case strings.HasPrefix(target, "DynamoDB"):
		f.dynamo.Lock()
		defer f.dynamo.Unlock()
	case strings.HasPrefix(target, "AmazonSQS") && !isLongPoll(body), target == "AWSEvents.PutEvents": // A rule sends to its queue.
		f.sqs.Lock()
		defer f.sqs.Unlock()
	}
	return f.transport.RoundTrip(call)
}

// isLongPoll reports whether an SQS call may wait for a message, and so must let one in.
func isLongPoll(body []byte) bool {
	var call struct{ WaitTimeSeconds int }
	return json.Unmarshal(body, &call) == nil && call.WaitTimeSeconds > 0
}
