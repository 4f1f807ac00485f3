//go:build browser

package console_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"sync"
	"testing"
	"time"
)

// proxy is a reverse proxy in front of useby. Its address stays the same when useby restarts.
type proxy struct {
	// url ends with the prefix.
	url string

	mu       sync.Mutex
	answered []exchange
}

type exchange struct {
	request, authorization string
	status                 int
}

func (f *fixture) startProxy(prefix string) *proxy {
	p := &proxy{}
	server := httptest.NewServer(http.StripPrefix(prefix, &httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) {
			target, _ := url.Parse(f.runtime.URL()) // It is an address that useby listens on.
			r.Out.URL.Scheme, r.Out.URL.Host = target.Scheme, target.Host
		},
		ModifyResponse: func(r *http.Response) error {
			p.mu.Lock()
			defer p.mu.Unlock()
			p.answered = append(p.answered, exchange{r.Request.Method + " " + r.Request.URL.Path, r.Request.Header.Get("Authorization"), r.StatusCode})
			return nil
		},
		// The browser then gets no answer, as if there were no proxy.
		ErrorHandler: func(http.ResponseWriter, *http.Request, error) { panic(http.ErrAbortHandler) },
	}))
	f.Cleanup(server.Close)
	p.url = server.URL + prefix
	return p
}

func (p *proxy) exchanges() []exchange {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.answered)
}

// wantAnswered waits for useby to give this status to a request, such as "GET /healthz".
func (p *proxy) wantAnswered(t *testing.T, request string, status int) {
	t.Helper()
	await(t, func() error {
		if !slices.ContainsFunc(p.exchanges(), func(e exchange) bool { return e.request == request && e.status == status }) {
			return fmt.Errorf("want %d for %s, got %v", status, request, p.exchanges())
		}
		return nil
	})
}

func TestBehindAProxyWithAPathPrefix(t *testing.T) {
	f := serve(t)
	w := f.working(20 * time.Minute)
	p := newPage(t, f.startProxy("/tools/useby").url)
	p.visit("")
	p.signIn(opsToken)

	p.follow("#next", w.TaskID)
	p.wantAddress(w.path())
	p.preview("Renew")
	p.fill("Reason", "through the proxy")
	p.finish()
	w.wantRenewed(time.Hour, "through the proxy")

	p.search(w.TaskID)
	p.wantAddress(w.path())
	for _, name := range []string{"Overview", "Agents", "Policies", "Report", "Tasks"} {
		p.follow("#top", name)
		p.wantText("h1", name)
		outside := js("[...document.links].map(a => a.href).concat([...document.forms].map(f => f.action)).filter(to => !to.startsWith(%s)).join()", p.root)
		want(p, outside, "")
	}
	p.choose("Agent", "helpdesk")
	p.follow("#filters", "Filter")
	p.wantAddress("tasks?agent=helpdesk&open=true")
	p.wantRows("#list", w)
	p.click("Sign out")
	p.wantText("#sign-in")
}
