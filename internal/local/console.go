package local

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"

	"github.com/useby/useby/internal/analytics/logscan"
	"github.com/useby/useby/internal/console"
	"github.com/useby/useby/internal/console/reports"
	"github.com/useby/useby/internal/core/wallclock"
	"github.com/useby/useby/shared/client"
)

// consoleReadsPerSecond keeps one open page to a few percent of a core.
const consoleReadsPerSecond = 2000

// startConsole makes the console. It outlives a reload, so that nobody is signed out by one.
func (s *Server) startConsole(ctx context.Context, dir string) {
	builder := reports.New(ctx, logscan.Folder(dir), wallclock.System{})
	s.jobs.Go(func() {
		<-ctx.Done()
		builder.Wait()
	})
	s.console = console.New(console.Options{
		Connect: func(r *http.Request, token string) (*client.Client, error) {
			return client.New(r.Context(), s.URL, client.Options{Token: token, Transport: inProcess{s.http.Handler, r.Host}})
		},
		Reports: builder, ReadsPerSecond: consoleReadsPerSecond, Clock: wallclock.System{},
	})
}

// browsersToConsole redirects a person who opens the server's own address. A program still gets the API's reply.
func browsersToConsole(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/" || !strings.Contains(r.Header.Get("Accept"), "text/html") {
			next.ServeHTTP(w, r)
			return
		}
		// http.Redirect would make this absolute, and lose a proxy's prefix.
		w.Header().Set("Location", "."+console.Path)
		w.WriteHeader(http.StatusFound)
	})
}

// inProcess hands the console's calls to the server's own handler, as if they had been sent to
// the host that the browser named. They meet the same authentication and limits as any others.
type inProcess struct {
	handler http.Handler
	host    string
}

func (p inProcess) RoundTrip(r *http.Request) (_ *http.Response, err error) {
	// net/http does not guard the console's own goroutines, and a bug in one call must not stop
	// the process that enforces deadlines.
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("the API's handler panicked: %v", cause)
		}
	}()
	r = r.Clone(r.Context())
	r.Host = p.host
	reply := httptest.NewRecorder()
	p.handler.ServeHTTP(reply, r)
	return reply.Result(), nil
}
