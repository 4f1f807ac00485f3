package local

import (
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"testing"
)

func TestSlackLinksToTheConsoleInForce(t *testing.T) {
	const (
		base   = "policies: {default: {clocks: {ttl: {limit: 1h, then: [escalate]}}}}\nagents: {a: {url: $AGENT}}\nnotify: [{slack: slack-url}]\n"
		public = "serve: {secretsDir: ., publicUrl: 'https://public.example/'}\n"
		bare   = "serve: {secretsDir: .}\n"
		own    = "console: {url: 'https://own.example/console/'}\n"
	)
	for name, c := range map[string]struct{ started, reloaded, want string }{
		"not the listening address":        {started: bare},
		"publicUrl by default":             {started: public, want: "https://public.example"},
		"console.url before publicUrl":     {started: public + own, want: "https://own.example"},
		"added by a reload":                {started: bare, reloaded: bare + own, want: "https://own.example"},
		"removed by a reload":              {started: public + own, reloaded: public, want: "https://public.example"},
		"a publicUrl that is not in force": {started: bare, reloaded: public},
	} {
		t.Run(name, func(t *testing.T) {
			posts := make(chan []byte, 10)
			slack := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
				body, _ := io.ReadAll(r.Body)
				posts <- body
			}))
			t.Cleanup(slack.Close)
			f := newFixture(t)
			f.write("slack-url", slack.URL)
			f.start(base + c.started)
			if c.reloaded != "" {
				f.check(f.reloadWith(base + c.reloaded))
			}
			f.register("a", "1ms")
			f.await("a message", func() bool { return len(posts) > 0 })

			var got string
			if found := regexp.MustCompile(`(https?://[^/]+)/console/tasks/`).FindSubmatch(<-posts); found != nil {
				got = string(found[1])
			}
			if got != c.want {
				t.Errorf("the link is to %q, want %q", got, c.want)
			}
		})
	}
}
