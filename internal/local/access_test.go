package local

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/useby/useby/internal/config"
	"github.com/useby/useby/internal/core/secret"
)

func TestOnlyTokensOpenTheAPIBeyondLoopback(t *testing.T) {
	t.Setenv("USEBY_SECRET_T", "s3cret")
	open, _ := newAccess(t.Context(), nil, secret.Env{})
	locked, err := newAccess(t.Context(), map[string]string{"a": "t"}, secret.Env{})
	if err != nil {
		t.Fatal(err)
	}
	for address, onLoopback := range map[string]bool{
		"127.0.0.1:0": true, "[::1]:80": true, "localhost:80": true,
		":80": false, "0.0.0.0:80": false, "[::]:80": false, "192.0.2.1:80": false, "localhost.example.com:80": false,
	} {
		if err := open.checkAddress(address); (err == nil) != onLoopback {
			t.Errorf("%s without tokens: %v", address, err)
		}
		if err := locked.checkAddress(address); err != nil {
			t.Errorf("%s with tokens: %v", address, err)
		}
	}
}

func TestBadTokensStopTheStart(t *testing.T) {
	t.Setenv("USEBY_SECRET_T", "same")
	t.Setenv("USEBY_SECRET_U", "same")
	for want, tokens := range map[string]map[string]string{
		"USEBY_SECRET_UNSET":  {"a": "unset"},
		"have the same token": {"a": "t", "b": "u"},
	} {
		if _, err := newAccess(t.Context(), tokens, secret.Env{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error that says %q", err, want)
		}
	}
}

func TestAuthentication(t *testing.T) {
	t.Setenv("USEBY_SECRET_T", "s3cret")
	const agents = "agents: {a: {url: 'https://a.example.com'}}\n"
	type attempt struct {
		request, header string
		status          int
		wantBody        string
	}
	const pause = "POST /v1/agents/a/pause"
	for text, attempts := range map[string][]attempt{
		agents: {
			{pause, "", 200, `"caller":"local"`},
			{pause, "Host: localhost:8080", 200, `"caller":"local"`},
			{pause, "Origin: https://page.example.com", 403, "web pages"},
			{pause, "Origin: null", 403, "web pages"},
			{pause, "Sec-Fetch-Site: same-site", 403, "web pages"},
			{"GET /v1/tasks", "Host: rebound.example.com", 403, "Host header"},
		},
		agents + "serve: {tokens: {orchestrator: t}}": {
			{pause, "Authorization: Bearer s3cret", 200, `"caller":"orchestrator"`},
			{pause, "", 401, "Authorization: Bearer"},
			{pause, "Authorization: Bearer", 401, "not one of"},
			{pause, "Authorization: Bearer guess", 401, "not one of"},
			{"GET /v1/push/../tasks", "", 307, ""},
			{"GET /healthz", "Host: useby.example.com", 200, "ok"},
		},
	} {
		cfg, err := config.Parse("useby.yaml", []byte(text))
		if err != nil {
			t.Fatal(err)
		}
		s, err := Start(t.Context(), Options{Config: cfg, Dir: t.TempDir(), Listen: "127.0.0.1:0"})
		if err != nil {
			t.Fatal(err)
		}
		defer s.Close()
		for _, a := range attempts {
			method, path, _ := strings.Cut(a.request, " ")
			r, w := httptest.NewRequest(method, s.URL+path, http.NoBody), httptest.NewRecorder()
			if name, value, set := strings.Cut(a.header, ": "); name == "Host" {
				r.Host = value
			} else if set {
				r.Header.Set(name, value)
			}
			s.http.Handler.ServeHTTP(w, r)
			if body, _ := io.ReadAll(w.Body); w.Code != a.status || !strings.Contains(string(body), a.wantBody) {
				t.Errorf("%s with %q = %d %s; want %d and %q", a.request, a.header, w.Code, body, a.status, a.wantBody)
			}
		}
	}
}
