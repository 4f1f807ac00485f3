// Package console is useby's web console. It reads and changes everything through the public
// API, as its user, so it can do nothing that its user could not.
//
// Each page's address serves the same empty frame. A script then fetches the page's content
// from the same address under parts/, and fetches it again to keep it current. So a session's
// key travels in a header, and not in a cookie: a browser would send a cookie to every other
// program on the same host, whatever its port.
//
// A page is a function in NAME.go and a template in templates/NAME.html. An action, such as a
// renewal, is in action_NAME.go.
package console

import (
	"context"
	"net/http"
	"time"

	"github.com/useby/useby/internal/console/reports"
	"github.com/useby/useby/internal/core/wallclock"
	"github.com/useby/useby/internal/input/loopback"
	"github.com/useby/useby/shared/client"
)

const (
	// Path is where the console is served.
	Path = "/console/"

	partsPath = Path + "parts/"
	// zoneHeader holds the reader's time zone. Every request for a part must have it, because
	// no other site's page can add a header without the server's consent.
	zoneHeader = "Useby-Time-Zone"
	// sessionHeader holds a session's key. A proxy in front may be using Authorization.
	sessionHeader = "Useby-Session"
	// partHeader marks a reply as the console's own, which the script may show.
	partHeader = "Useby-Part"

	// contentPolicy allows only the console's own files. The one Trusted Types policy parses parts.
	contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
		"form-action 'self'; base-uri 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types parts"

	// callTimeout covers all the API calls of one request. It is within useby serve's limit on a reply.
	callTimeout  = 20 * time.Second
	maxFormBytes = 16 << 10
)

// Options says which useby a console shows, and to whom.
type Options struct {
	// Connect returns the client to use for a request. token is the one that its browser
	// signed in with, and is empty if there is none.
	Connect func(r *http.Request, token string) (*client.Client, error)
	// LaunchKey is for a Connect that has credentials of its own. Only the first browser to
	// present the key may then use the console.
	LaunchKey string
	// API is shown on each page, so that nobody takes one deployment for another. It may be empty.
	API string
	// Reports is nil if the logs cannot be read.
	Reports *reports.Builder
	// ReadsPerSecond limits the tasks that an open page reads, on average. A page that reads more
	// is updated less often.
	ReadsPerSecond int
	Clock          wallclock.Clock
}

type console struct {
	Options
	sessions *sessions
}

// New returns the handler for every path under Path.
func New(options Options) http.Handler {
	c := &console{Options: options, sessions: newSessions(options.Clock, options.LaunchKey)}
	mux := http.NewServeMux()
	for path, build := range map[string]func(*request) (*page, error){
		"{$}": overviewPage, "tasks": tasksPage, "tasks/{id}": taskPage, "agents": agentsPage, "policies": policiesPage, "report": reportPage,
	} {
		mux.HandleFunc("GET "+Path+path, serveFrame)
		mux.Handle("GET "+partsPath+path, c.part(servePage(build)))
	}
	for _, act := range actions() {
		mux.Handle("GET "+partsPath+"actions/"+act.name, c.part(act.show))
		mux.Handle("POST "+partsPath+"actions/"+act.name, c.part(act.carryOut))
	}
	mux.Handle("POST "+partsPath+"report", c.part(rebuildReport))
	mux.Handle("POST "+partsPath+"sign-in", c.anonymousPart(signIn))
	mux.Handle("POST "+partsPath+"sign-out", c.anonymousPart(signOut))
	mux.HandleFunc("GET "+Path+"assets/{name}", serveAsset)
	return c.guard(http.NewCrossOriginProtection().Handler(mux))
}

// guard keeps other sites from framing the console, reading it, or running a script in it.
func (c *console) guard(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		h := w.Header()
		h.Set("Content-Security-Policy", contentPolicy)
		h.Set("X-Frame-Options", "DENY")
		h.Set("X-Content-Type-Options", "nosniff")
		h.Set("Cross-Origin-Opener-Policy", "same-origin")
		h.Set("Cross-Origin-Resource-Policy", "same-origin")
		h.Set("Referrer-Policy", "same-origin")
		h.Set("Cache-Control", "no-store")
		if c.LaunchKey != "" && !loopback.Is(r.Host) {
			http.Error(w, "the Host header must be localhost or a loopback address", http.StatusForbidden)
			return
		}
		next.ServeHTTP(w, r)
	})
}

// anonymousPart serves a request from the console's own script, whether or not it is signed in.
func (c *console) anonymousPart(serve func(*request) error) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get(zoneHeader) == "" {
			http.Error(w, "only the console's own pages may ask for this", http.StatusForbidden)
			return
		}
		ctx, stop := context.WithTimeout(r.Context(), callTimeout)
		defer stop()
		r.Body = http.MaxBytesReader(w, r.Body, maxFormBytes)
		req := &request{Request: r.WithContext(ctx), w: w, console: c, now: c.Clock.Now().In(zoneOf(r))}
		if err := req.ParseForm(); err != nil {
			req.fail(invalid("The address or form could not be read: %v.", err))
		} else if err := serve(req); err != nil {
			req.fail(err)
		}
	})
}

// part is anonymousPart for a handler that calls the API.
func (c *console) part(serve func(*request) error) http.Handler {
	return c.anonymousPart(func(r *request) (err error) {
		token, signedIn := c.sessions.find(r.sessionKey())
		if !signedIn && c.LaunchKey != "" {
			return errSignedOut
		}
		r.hasToken = token != ""
		if r.api, err = c.Connect(r.Request, token); err != nil {
			return err
		}
		return serve(r)
	})
}
