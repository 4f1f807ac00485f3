package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aws/aws-lambda-go/events"

	"github.com/useby/useby/internal/config"
	"github.com/useby/useby/internal/core/control"
	"github.com/useby/useby/internal/httpapi"
)

func parse(t *testing.T, text string) (event events.APIGatewayV2HTTPRequest) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), &event); err != nil {
		t.Fatal(err)
	}
	return event
}

const post = `"rawPath": "/v1/tasks", "requestContext": {"http": {"method": "POST"}}`

func TestRequests(t *testing.T) {
	echo := newHandler(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		fmt.Fprintf(w, "%s %s %q type=%s %d:%s", r.Method, r.URL.Path, r.URL.Query()["taskId"], r.Header.Get("Content-Type"), r.ContentLength, body)
	}))
	for _, c := range []struct{ name, event, want string }{
		{"API Gateway's header case", `{` + post + `, "headers": {"content-type": "a/b"}, "body": "é"}`, `POST /v1/tasks [] type=a/b 2:é`},
		{"SAM's header case", `{` + post + `, "headers": {"Content-Type": "a/b"}}`, `POST /v1/tasks [] type=a/b 0:`},
		{"a body in base64", `{` + post + `, "body": "e30=", "isBase64Encoded": true}`, `POST /v1/tasks [] type= 2:{}`},
		{"the raw query", `{` + post + `, "rawQueryString": "taskId=a%2Cb%26c%2B&taskId=d", "queryStringParameters": {"taskId": "a,b&c+,d"}}`, `POST /v1/tasks ["a,b&c+" "d"] type= 0:`},
		{"a path is not decoded again", `{"rawPath": "/v1/tasks/100%41 ?#%", "requestContext": {"http": {"method": "GET"}}}`, `GET /v1/tasks/100%41 ?#% [] type= 0:`},
		{"another trigger's event", `{"Records": []}`, "payload format 2.0"},
		{"payload format 1.0", `{"httpMethod": "GET", "path": "/healthz"}`, "payload format 2.0"},
		{"a body that is not base64", `{` + post + `, "body": "{}", "isBase64Encoded": true}`, "says that its body is base64"},
	} {
		reply, err := echo(t.Context(), parse(t, c.event))
		if reply.Body != c.want && (err == nil || !strings.Contains(err.Error(), c.want)) {
			t.Errorf("%s: got %q and error %v, want %q", c.name, reply.Body, err, c.want)
		}
	}
}

func TestCaller(t *testing.T) {
	for authorizer, want := range map[string]string{
		`null`: "",
		`{}`:   "",
		`{"iam": {"userArn": "arn:aws:iam::123456789012:user/ops"}}`: "arn:aws:iam::123456789012:user/ops",
		`{"iam": null, "jwt": {"claims": {"sub": "orchestrator"}}}`:  "orchestrator",
		`{"jwt": {"claims": null}}`:                                  "",
	} {
		if got := caller(parse(t, `{"requestContext": {"authorizer": `+authorizer+`}}`).RequestContext.Authorizer); got != want {
			t.Errorf("%s: got %q, want %q", authorizer, got, want)
		}
	}
}

func TestARequestWithoutACallerIsAllowedOnlyUnderSAM(t *testing.T) {
	cfg, err := config.Parse("useby.yaml", []byte("agents: {quotes: {url: 'http://127.0.0.1:1'}}"))
	if err != nil {
		t.Fatal(err)
	}
	handle := newHandler(httpapi.New(control.New(cfg, nil, nil, nil), slog.New(slog.DiscardHandler)))
	for value, allowed := range map[string]bool{"true": true, "": false, "false": false, "1": false} {
		t.Setenv("AWS_SAM_LOCAL", value)
		reply, err := handle(t.Context(), parse(t, `{"rawPath": "/v1/policies", "requestContext": {"http": {"method": "GET"}}}`))
		if refused := reply.StatusCode == http.StatusUnauthorized; err != nil || refused == allowed {
			t.Errorf("with AWS_SAM_LOCAL=%s, got %d and error %v", value, reply.StatusCode, err)
		}
	}
}

func TestReplies(t *testing.T) {
	for want, route := range map[string]http.HandlerFunc{
		"200 map[] false ": func(http.ResponseWriter, *http.Request) {},
		"200 map[] true /wA=": func(w http.ResponseWriter, _ *http.Request) {
			_, _ = w.Write([]byte{0xff, 0})
			w.WriteHeader(http.StatusTeapot)
		},
		"405 map[Allow:GET, POST] false né": func(w http.ResponseWriter, _ *http.Request) {
			w.Header()["Allow"] = []string{"GET", "POST"}
			w.WriteHeader(http.StatusMethodNotAllowed)
			fmt.Fprint(w, "né")
		},
	} {
		reply, err := newHandler(route)(t.Context(), parse(t, `{`+post+`}`))
		if got := fmt.Sprintf("%d %v %t %s", reply.StatusCode, reply.Headers, reply.IsBase64Encoded, reply.Body); err != nil || got != want {
			t.Errorf("got %q and error %v, want %q", got, err, want)
		}
	}
}

func TestASlowRouteStillRepliesInTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		invocation, stop := context.WithTimeout(t.Context(), 29*time.Second)
		defer stop()
		reply, err := newHandler(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			<-r.Context().Done()
			w.WriteHeader(http.StatusServiceUnavailable)
		}))(invocation, parse(t, `{`+post+`}`))
		if err != nil || reply.StatusCode != http.StatusServiceUnavailable || invocation.Err() != nil {
			t.Errorf("got %d and error %v; the invocation: %v", reply.StatusCode, err, invocation.Err())
		}
	})
}
