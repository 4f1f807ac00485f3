package console_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"
)

var everyPart = []string{
	"GET ", "GET tasks", "GET tasks/abc", "GET agents", "GET policies", "GET report", "POST report",
	"GET actions/renew?id=ID", "POST actions/renew?id=ID&for=1h", "GET actions/release?id=ID", "POST actions/release?id=ID",
	"GET actions/cancel?id=ID", "POST actions/cancel?id=ID", "GET actions/reapply?id=ID", "POST actions/reapply?id=ID",
	"GET actions/pause?agent=quotes", "POST actions/pause?agent=quotes", "GET actions/resume?agent=quotes", "POST actions/resume?agent=quotes",
}

func TestEveryPartNeedsASession(t *testing.T) {
	for name, launchKey := range map[string]string{"tokens": "", "launch key": "key"} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, launchKey)
			for _, f.session = range []string{"", "guess", token, "key"} {
				for _, line := range everyPart {
					f.want(strings.Replace(line, "ID", strings.Repeat("a", 24), 1), nil, http.StatusUnauthorized, `id="sign-in"`)
				}
			}
		})
	}
}

func TestASessionEnds(t *testing.T) {
	f := newFixture(t, "")
	f.clock.ahead = 12*time.Hour - time.Minute
	f.want("GET ", nil, http.StatusOK, "You act as operator")
	f.clock.ahead = 12 * time.Hour
	f.want("GET ", nil, http.StatusUnauthorized, "Your sign-in has expired")

	f.signIn(" Bearer "+token+"\n", http.StatusNoContent)
	f.want("GET ", nil, http.StatusOK)
	f.want("POST sign-out", nil, http.StatusNoContent)
	f.want("GET ", nil, http.StatusUnauthorized)

	for _, wrong := range []string{"", "wrong", "a\nb", "é"} {
		if f.signIn(wrong, http.StatusUnauthorized); f.session != "" {
			t.Errorf("%q got a session", wrong)
		}
	}
}

func TestALaunchKeyWorksOnce(t *testing.T) {
	f := newFixture(t, "key")
	for _, wrong := range []string{"", "ke", token} {
		f.signIn(wrong, http.StatusUnauthorized)
	}
	f.signIn("key", http.StatusNoContent)
	first := f.session
	for _, again := range []string{"key", ""} {
		f.signIn(again, http.StatusUnauthorized)
	}
	f.session, f.clock.ahead = first, 1000*time.Hour
	f.want("GET ", nil, http.StatusOK, "You act as operator")

	rebound := f.request("GET ", nil)
	rebound.Host = "console.example:8088"
	f.serve(rebound, http.StatusForbidden)
}

func TestOnlyTheConsolesOwnPagesMayAsk(t *testing.T) {
	f := newFixture(t, "")
	for _, line := range append(everyPart, "POST sign-in", "POST sign-out") {
		r := f.request(line, nil)
		r.Header.Del("Useby-Time-Zone")
		f.serve(r, http.StatusForbidden)
		if r = f.request(line, nil); r.Method == http.MethodPost {
			r.Header.Set("Sec-Fetch-Site", "same-site")
			f.serve(r, http.StatusForbidden)
		}
	}
	f.serve(f.request("OPTIONS actions/cancel", nil), http.StatusMethodNotAllowed)

	for path, status := range map[string]int{"": 200, "tasks/abc": 200, "assets/main.js": 200, "assets/report.css": 200, "assets/..%2Fconsole.go": 404, "nothing": 404} {
		h := f.serve(httptest.NewRequest(http.MethodGet, "/console/"+path, nil), status).Header()
		policy := h.Get("Content-Security-Policy")
		if !strings.Contains(policy, "default-src 'none'") || !strings.Contains(policy, "frame-ancestors 'none'") || strings.Contains(policy, "unsafe") ||
			h.Get("Access-Control-Allow-Origin") != "" {
			t.Errorf("%s has the headers %v", path, h)
		}
	}
}
