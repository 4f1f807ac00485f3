package agent

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/a2aproject/a2a-go/v2/a2aclient"
	"github.com/a2aproject/a2a-go/v2/a2acompat/a2av0"

	"github.com/useby/useby/internal/a2a/reply"
	"github.com/useby/useby/internal/config"
	"github.com/useby/useby/internal/core/task"
)

var versionHeader = http.CanonicalHeaderKey(a2a.SvcParamVersion)

// request is a call in the form that goes on the wire, less its credential.
type request struct {
	method string
	url    *url.URL
	header http.Header
	body   []byte
	// format reads its reply.
	format reply.Format
	grpc   bool
	// anonymous keeps the agent's credential off it.
	anonymous bool
	// repeatable lets net/http send it again if an idle connection turns out dead.
	repeatable bool
}

// wording makes one call on an SDK client, which records it rather than sends it.
type wording func(ctx context.Context, client a2aclient.Transport, with params) error

// params is what a wording fills in.
type params struct {
	id     a2a.TaskID
	tenant string
	using  workarounds
}

var (
	errRecorded = errors.New("the request was recorded")
	// nowhere is the address that the SDK's clients are given.
	nowhere = &url.URL{Scheme: "http", Host: "agent.invalid", Path: "/"}
	// standIn takes a task id's place over REST, where the SDK would put the id in
	// the path as it is.
	standIn = rand.Text()
)

// compose has the SDK word a call for this route.
func (r *route) compose(ctx context.Context, id, tenant string, using workarounds, word wording) (*request, *failure) {
	if r.version == config.Version03 {
		tenant = ""
	}
	rec := &recorder{}
	client, err := r.client(rec)
	switch {
	case err != nil:
	case r.binding == config.REST:
		err = word(ctx, client, params{id: a2a.TaskID(standIn), using: using})
	default:
		err = word(ctx, client, params{id: a2a.TaskID(id), tenant: tenant, using: using})
	}
	req := rec.request
	if errors.Is(err, a2a.ErrUnsupportedOperation) {
		return nil, &failure{kind: task.FaultErrorReply, answer: reply.UnsupportedOperation, text: "the agent's protocol has no such call"}
	} else if req == nil {
		return nil, unsendable("the request cannot be written in the agent's protocol")
	}

	req.header.Set(versionHeader, r.version)
	switch r.binding {
	case config.REST:
		return req, r.placeREST(req, id, tenant)
	case config.GRPC:
		req.url = under(r.url, req.url.Path)
	default:
		req.url = r.url
		req.header.Set("Accept", "application/json")
	}
	return req, nil
}

func (r *route) client(rec *recorder) (a2aclient.Transport, error) {
	web, old := &http.Client{Transport: rec}, r.version == config.Version03
	switch {
	case r.binding == config.GRPC:
		return grpcClient(rec, old), nil
	case r.binding == config.REST && old:
		return a2av0.NewRESTTransport(a2av0.RESTTransportConfig{URL: nowhere.String(), Client: web})
	case r.binding == config.REST:
		return a2aclient.NewRESTTransport(nowhere, web), nil
	case old:
		return a2av0.NewJSONRPCTransport(a2av0.JSONRPCTransportConfig{URL: nowhere.String(), Client: web}), nil
	}
	return a2aclient.NewJSONRPCTransport(nowhere.String(), web), nil
}

// placeREST puts a recorded request under the route's URL, with the real task id.
func (r *route) placeREST(req *request, id, tenant string) *failure {
	if dots(id) || slices.ContainsFunc(strings.Split(strings.ReplaceAll(tenant, `\`, "/"), "/"), dots) {
		return unsendable(`over REST a task id or tenant of "." or ".." would name another path`)
	}
	path, query := strings.Replace(req.url.Path, standIn, segment(id), 1), req.url.RawQuery
	if tenant != "" {
		path = "/" + segment(tenant) + path
	}
	req.url = under(r.url, path)
	addQuery(req.url, query)

	quoted, _ := json.Marshal(id)
	req.body = bytes.ReplaceAll(req.body, []byte(standIn), quoted[1:len(quoted)-1])
	return nil
}

// declare names extensions in a request, in the header of the route's version.
func (r *route) declare(req *request, uris []string) {
	if len(uris) == 0 {
		return
	}
	req.header.Set(a2a.SvcParamExtensions, strings.Join(uris, ","))
	if r.version == config.Version03 {
		req.header.Set("X-"+a2a.SvcParamExtensions, strings.Join(uris, ","))
	}
}

// addContextID adds a parameter that A2A does not have, and so the SDK cannot word.
func (r *route) addContextID(req *request, id string) {
	switch r.binding {
	case config.REST:
		addQuery(req.url, "contextId="+url.QueryEscape(id))
	case config.JSONRPC:
		quoted, _ := json.Marshal(id)
		req.addMember("params", `"contextId":`+string(quoted))
	}
}

// addMember puts a member at the start of the first JSON object with a name, which
// must have others.
func (req *request) addMember(object, member string) {
	start := `"` + object + `":{`
	req.body = bytes.Replace(req.body, []byte(start), []byte(start+member+","), 1)
}

// idsInPaths reports whether the agent has to pick a task's id out of a path.
func (r *route) idsInPaths() bool {
	return r.binding == config.REST || r.binding == config.GRPC && r.version == config.Version03
}

// recorder stands where the SDK's clients expect the network.
type recorder struct{ request *request }

// RoundTrip implements http.RoundTripper.
func (rec *recorder) RoundTrip(req *http.Request) (*http.Response, error) {
	var body []byte
	if req.Body != nil {
		defer req.Body.Close()
		var err error
		if body, err = io.ReadAll(req.Body); err != nil {
			return nil, err
		}
	}
	rec.request = &request{method: req.Method, url: req.URL, header: req.Header, body: body, format: reply.JSON{}}
	return nil, errRecorded
}
