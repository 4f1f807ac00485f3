package agent

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"sync/atomic"
	"time"

	"github.com/useby/useby/internal/config"
	"github.com/useby/useby/internal/core/task"
)

const mostRedirects = 5

func newTransports(settings config.Agent, dial func(context.Context, string, string) (net.Conn, error)) (web, grpc *http.Transport) {
	build := func() *http.Transport {
		t := &http.Transport{
			DialContext:         dial,
			ForceAttemptHTTP2:   true,
			TLSHandshakeTimeout: settings.Timeout,
			MaxIdleConnsPerHost: settings.MaxConcurrent,
			// Load balancers tend to drop a connection after a minute.
			IdleConnTimeout:        50 * time.Second,
			MaxResponseHeaderBytes: smallReply,
			HTTP2: &http.HTTP2Config{
				// Every call shares one connection, which must not stay dead for long.
				SendPingTimeout: 30 * time.Second,
				PingTimeout:     10 * time.Second,
				// This much arrives for a reply that is still waiting for room.
				MaxReceiveBufferPerStream: 1 << 20,
			},
		}
		if dial == nil {
			t.DialContext, t.Proxy = (&net.Dialer{Timeout: settings.Timeout}).DialContext, http.ProxyFromEnvironment
		}
		return t
	}
	web, grpc = build(), build()
	grpc.DisableCompression, grpc.Protocols = true, new(http.Protocols)
	grpc.Protocols.SetHTTP2(true)
	grpc.Protocols.SetUnencryptedHTTP2(true)
	if proxy := grpc.Proxy; proxy != nil {
		grpc.Proxy = func(req *http.Request) (*url.URL, error) {
			if req.URL.Scheme == "http" {
				// A proxy would carry it as HTTP/1.
				return nil, nil
			}
			return proxy(req)
		}
	}
	return web, grpc
}

// response is a whole HTTP response.
type response struct {
	status          int
	header, trailer http.Header
	body            []byte
	// release gives back the body's room.
	release func()
	// credential identifies the one that the request went with.
	credential string
}

// exchange sends a request and hands the body of a successful reply to read, which
// must not keep it. If the credential is rejected and has a successor, it tries that.
func (a *agent) exchange(ctx context.Context, req *request, read func(body []byte) *failure) *failure {
	for renewable := a.credential != nil && !req.anonymous; ; renewable = false {
		res, failed := a.follow(ctx, *req)
		if failed != nil {
			return failed
		}
		body, failed := a.judge(req, res)
		if failed == nil {
			failed = read(body)
		}
		res.release()
		if failed == nil || failed.kind != task.FaultDenied || !renewable || !a.credential.Renew(ctx, res.credential) {
			return failed
		}
	}
}

// follow sends a request, and again wherever it is redirected within its origin.
// http.Client would turn a POST into a GET, and could not sign it afresh.
func (a *agent) follow(ctx context.Context, req request) (*response, *failure) {
	refused := &failure{
		kind: task.FaultUnreachable, health: up, moved: true,
		text: "the agent redirected the call too many times",
		fix:  "configure the address that it redirects to; a redirect to a login page means that auth is missing or wrong",
	}
	for range mostRedirects + 1 {
		res, failed := a.send(ctx, &req)
		if failed != nil {
			return nil, failed
		}
		location := res.header.Get("Location")
		if res.status/100 != 3 || location == "" {
			return res, nil
		}
		refused.status = res.status
		next, err := req.url.Parse(location)
		if err != nil || !sameOrigin(next, req.url) {
			refused.text = "the agent redirected the call to another origin, where useby does not follow"
			break
		}
		req.url = next
		if res.status == http.StatusSeeOther {
			req.method, req.body = http.MethodGet, nil
		}
	}
	return nil, refused
}

// send makes one round trip.
func (a *agent) send(ctx context.Context, req *request) (*response, *failure) {
	var connected, sent atomic.Bool
	traced := httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		GetConn:      func(string) { sent.Store(false) },
		GotConn:      func(httptrace.GotConnInfo) { connected.Store(true) },
		WroteRequest: func(info httptrace.WroteRequestInfo) { sent.Store(info.Err == nil) },
	})
	out, err := http.NewRequestWithContext(traced, req.method, req.url.String(), bytes.NewReader(req.body))
	if err != nil {
		return nil, unsendable("its address is not a URL")
	}
	out.Header = req.header.Clone()
	out.Header.Set("User-Agent", "useby")
	res := &response{release: func() {}}
	if a.credential != nil && !req.anonymous {
		if res.credential, err = a.credential.Apply(ctx, out, req.body); err != nil {
			return nil, &failure{kind: task.FaultDenied, text: err.Error(), fix: "supply the credential as that says"}
		}
	}

	// These come after any signature, since they do not reach the far end.
	transport := a.web
	if req.grpc {
		transport = a.grpc
		out.Header.Set("Te", "trailers")
	}
	if req.repeatable {
		out.Header["Idempotency-Key"] = nil
	}
	in, err := transport.RoundTrip(out)
	if err != nil {
		if ctx.Err() != nil && sent.Load() {
			return nil, timedOut(a.Timeout)
		}
		return nil, disconnected(req.url, err, connected.Load())
	}
	defer in.Body.Close()
	res.status, res.header = in.StatusCode, in.Header
	if res.status/100 != 2 {
		// The status has said most of it, and stands however the body ends.
		res.body, _ = io.ReadAll(io.LimitReader(in.Body, smallReply))
		return res, nil
	}

	if res.body, res.release, err = a.intake.read(ctx, in.Body, in.ContentLength); err == nil {
		res.trailer = in.Trailer
		return res, nil
	}
	res.release()
	switch {
	case errors.Is(err, errTooLarge):
		return nil, &failure{
			kind: task.FaultErrorReply, health: up, inDoubt: true,
			text: fmt.Sprintf("the agent's reply is larger than %d MiB", largestReply>>20),
			fix:  "have the agent refer to large artifacts by URL",
		}
	case ctx.Err() != nil:
		failed := timedOut(a.Timeout)
		failed.text = fmt.Sprintf("the agent's reply did not end within %s", task.DurationOf(a.Timeout))
		return nil, failed
	}
	return nil, disconnected(req.url, err, true)
}
