package local

import (
	"net/http"
	"net/http/httptest"
	"strconv"
	"testing"
)

func TestWhoReachesTheConsole(t *testing.T) {
	const (
		open   = "agents: {quotes: {url: $AGENT}}\n"
		tokens = open + "serve: {tokens: {operator: token}, secretsDir: "
	)
	for _, c := range []struct {
		name, host, path, accept string
		withTokens               bool
		status                   int
	}{
		{name: "a page on loopback", host: "localhost", path: "/console/parts/agents", status: http.StatusOK},
		{name: "a rebound name", host: "rebound.example", path: "/console/", status: http.StatusForbidden},
		{name: "a browser at the root", host: "localhost", path: "/", accept: "text/html,*/*", status: http.StatusFound},
		{name: "a program at the root", host: "localhost", path: "/", accept: "*/*", status: http.StatusNotFound},
		{name: "the frame, with no token", host: "useby.example", path: "/console/tasks/abc", withTokens: true, status: http.StatusOK},
		{name: "a page, with no token", host: "useby.example", path: "/console/parts/agents", withTokens: true, status: http.StatusUnauthorized},
		{name: "a way round the token", host: "useby.example", path: "/console/%2e%2e/v1/agents", withTokens: true, status: http.StatusNotFound},
	} {
		t.Run(c.name, func(t *testing.T) {
			f, config := newFixture(t), open
			if f.write("token", "a-token-for-the-tests"); c.withTokens {
				config = tokens + strconv.Quote(f.dir) + "}"
			}
			r := httptest.NewRequest(http.MethodGet, "http://"+c.host+c.path, nil)
			r.Header.Set("Accept", c.accept)
			r.Header.Set("Useby-Time-Zone", "UTC")
			reply := httptest.NewRecorder()
			if f.start(config).http.Handler.ServeHTTP(reply, r); reply.Code != c.status {
				t.Errorf("got %d, want %d: %s", reply.Code, c.status, reply.Body)
			}
		})
	}
}

func TestAPanicFailsOnlyTheConsolesCall(t *testing.T) {
	broken := inProcess{handler: http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic("a bug") })}
	reply, err := broken.RoundTrip(httptest.NewRequest(http.MethodGet, "/v1/agents", nil))
	if err == nil {
		reply.Body.Close()
		t.Errorf("got %s", reply.Status)
	}
}
