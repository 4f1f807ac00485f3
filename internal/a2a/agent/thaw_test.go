package agent

import (
	"context"
	"fmt"
	"net/http"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/useby/useby/internal/config"
	"github.com/useby/useby/internal/core/task"
)

// freezer is the clock of a process that Lambda can freeze, and holds up the replies that
// are on their way to it.
type freezer struct {
	frozen atomic.Int64
	stalls atomic.Bool
	thawed chan struct{}
}

func (f *freezer) now() time.Time { return time.Now().Add(time.Duration(f.frozen.Load())) }

// stall holds up a request that comes just before the freeze, and reports whether it did.
func (f *freezer) stall(ctx context.Context) bool {
	if !f.stalls.Load() {
		return false
	}
	select {
	case <-f.thawed:
	case <-ctx.Done():
	}
	return true
}

// before puts the freezer in front of a handler. A request that it held up is lost.
func (f *freezer) before(next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if f.stall(r.Context()) {
			panic(http.ErrAbortHandler)
		}
		next(w, r)
	}
}

// freeze moves the clock while nothing runs.
func (f *freezer) freeze(d time.Duration) {
	synctest.Wait()
	f.stalls.Store(false)
	f.frozen.Add(int64(d))
}

type freezingSecrets struct {
	*fakeSecrets
	*freezer
}

func (s freezingSecrets) Secret(ctx context.Context, name string) (string, error) {
	if s.stall(ctx) {
		return "", context.DeadlineExceeded
	}
	return s.fakeSecrets.Secret(ctx, name)
}

// Each case returns a pool whose value is due to be refreshed after nine minutes, and what
// changes at the agent during the freeze, so that only a new value works.
var refreshes = map[string]func(n *network, f *freezer) (p *Pool, change func()){
	"secret": func(n *network, f *freezer) (*Pool, func()) {
		secrets := secretsOf("PRIVATE-1")
		n.serve("agent", requireToken("PRIVATE-1"))
		return n.pool(agentWithAuth(bearer), Options{Secrets: freezingSecrets{secrets, f}, Now: f.now}), func() {
			secrets.value.Store(new("PRIVATE-2"))
			n.serve("agent", requireToken("PRIVATE-2"))
		}
	},
	"token": func(n *network, f *freezer) (*Pool, func()) {
		n.serve("issuer", f.before(issuer("s", new(atomic.Int32))))
		n.serve("agent", requireToken("PRIVATE-1"))
		return n.pool(agentWithAuth(oauth), Options{Secrets: secretsOf("s"), Now: f.now}), func() { n.serve("agent", requireToken("PRIVATE-2")) }
	},
	"role": func(n *network, f *freezer) (*Pool, func()) {
		var assumed atomic.Int32
		n.serve("sts", f.before(func(w http.ResponseWriter, _ *http.Request) {
			_, _ = fmt.Fprintf(w, `<AssumeRoleResponse><AssumeRoleResult><Credentials><AccessKeyId>ROLE</AccessKeyId>
				<SecretAccessKey>PRIVATE</SecretAccessKey><SessionToken>%d</SessionToken><Expiration>%s</Expiration>
				</Credentials></AssumeRoleResult></AssumeRoleResponse>`, assumed.Add(1), f.now().Add(10*time.Minute).UTC().Format(time.RFC3339))
		}))
		n.serve("agent", responds(200, working))
		role := *sigv4
		role.RoleARN = "arn:aws:iam::123456789012:role/caller"
		return n.pool(agentWithAuth(&role), Options{AWS: n.aws, Now: f.now}), func() {
			n.serve("agent", requireAuth(func(r *http.Request) bool { return r.Header.Get("X-Amz-Security-Token") != "1" }))
		}
	},
}

// A refresh that was frozen either fails as soon as the process thaws, or hangs on a dead
// connection.
var fatesOfARefresh = map[string]func(*freezer){
	"fails": func(f *freezer) { close(f.thawed); synctest.Wait() },
	"hangs": func(*freezer) {},
}

func wantPromptLooks(t *testing.T, p *Pool) {
	t.Helper()
	began := time.Now()
	concurrentLooks(t, p, "")
	if waited := time.Since(began); waited > 0 {
		t.Errorf("the looks waited %s after the thaw", waited)
	}
	advance(time.Minute)
}

func TestACredentialWorksAtOnceAfterAThaw(t *testing.T) {
	for name, setUp := range refreshes {
		t.Run(name, func(t *testing.T) {
			simulateEach(t, fatesOfARefresh, func(t *testing.T, n *network, thaw func(*freezer)) {
				f := &freezer{thawed: make(chan struct{})}
				p, change := setUp(n, f)
				wantKind(t, lookAt(t, p, "t1"), "")
				advance(9 * time.Minute)
				f.stalls.Store(true)
				wantKind(t, lookAt(t, p, "t1"), "")
				f.freeze(time.Hour)
				change()
				thaw(f)
				wantPromptLooks(t, p)
			})
		})
	}
}

func TestAMovedAgentIsFoundAtOnceAfterAThaw(t *testing.T) {
	simulateEach(t, fatesOfARefresh, func(t *testing.T, n *network, thaw func(*freezer)) {
		f := &freezer{thawed: make(chan struct{})}
		deploy := func(path string) {
			n.serve("agent", paths(map[string]http.HandlerFunc{
				cardPath: f.before(responds(200, card10("JSONRPC 1.0 "+path))), path: responds(200, working),
			}))
		}
		deploy("/old")
		p := n.pool(config.Agent{URL: "http://agent"}, Options{Now: f.now})
		wantKind(t, lookAt(t, p, "t1"), "")
		advance(routeTTL)
		f.stalls.Store(true)
		wantKind(t, lookAt(t, p, "t1"), "")
		f.freeze(time.Hour)
		deploy("/new")
		thaw(f)
		// One look may still use the old card, since nobody waits for a card that is only old.
		if fault := lookAt(t, p, "t1"); fault != nil {
			wantKind(t, fault, task.FaultUnreachable)
		}
		wantPromptLooks(t, p)
	})
}

func TestATokenThatExpiredUnreadIsNotSent(t *testing.T) {
	simulate(t, func(t *testing.T, n *network) {
		f, grant := &freezer{thawed: make(chan struct{})}, issuer("s", new(atomic.Int32))
		n.serve("issuer", func(w http.ResponseWriter, r *http.Request) {
			f.stall(r.Context())
			grant(w, r)
		})
		n.serve("agent", responds(200, working))
		p := n.pool(agentWithAuth(oauth), Options{Secrets: secretsOf("s"), Now: f.now})
		wantKind(t, lookAt(t, p, "t1"), "")
		advance(9 * time.Minute)
		f.stalls.Store(true)
		wantKind(t, lookAt(t, p, "t1"), "")
		f.freeze(time.Hour)
		fatesOfARefresh["fails"](f)

		n.take()
		wantKind(t, lookAt(t, p, "t1"), "")
		if got := n.expect("POST issuer/token?k=PRIVATE", "POST agent/a2a")[1].header.Get("Authorization"); got != "Bearer PRIVATE-3" {
			t.Errorf("the agent was sent %s, want the third token", got)
		}
	})
}
