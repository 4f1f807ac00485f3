package console

import (
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/useby/useby/internal/core/wallclock"
)

const (
	// sessionLife is about one shift on call.
	sessionLife = 12 * time.Hour
	maxSessions = 1000
)

var errSignedOut = errors.New("this browser is not signed in")

// sessions holds who is signed in. A browser keeps only a session's key, which is of no use to
// the API, and which a restart ends.
type sessions struct {
	clock wallclock.Clock

	mu sync.Mutex
	// launchKey is emptied when it is used.
	launchKey string
	// open is in order of age.
	open []session
}

type session struct {
	// Comparing hashes does not leak a key through timing.
	keyHash [sha256.Size]byte
	token   string
	// ends is zero for a session that lasts as long as the process.
	ends time.Time
}

func newSessions(clock wallclock.Clock, launchKey string) *sessions {
	return &sessions{clock: clock, launchKey: launchKey}
}

func (s *sessions) start(token string, ends time.Time) (key string) {
	key = rand.Text()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.open = append(s.open[max(0, len(s.open)-maxSessions+1):], session{sha256.Sum256([]byte(key)), token, ends})
	return key
}

func (s *sessions) find(key string) (token string, ok bool) {
	hash, now := sha256.Sum256([]byte(key)), s.clock.Now()
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, open := range s.open {
		if open.keyHash == hash && (open.ends.IsZero() || now.Before(open.ends)) {
			return open.token, true
		}
	}
	return "", false
}

func (s *sessions) end(key string) {
	hash := sha256.Sum256([]byte(key))
	s.mu.Lock()
	defer s.mu.Unlock()
	s.open = slices.DeleteFunc(s.open, func(open session) bool { return open.keyHash == hash })
}

// useLaunchKey reports whether this is the launch key's first use.
func (s *sessions) useLaunchKey(given string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.launchKey == "" || subtle.ConstantTimeCompare([]byte(given), []byte(s.launchKey)) != 1 {
		return false
	}
	s.launchKey = ""
	return true
}

// signIn exchanges a token, or the launch key, for a session's key.
func signIn(r *request) error {
	c, secret := r.console, strings.TrimSpace(r.PostFormValue("secret"))
	var token string
	var ends time.Time
	if c.LaunchKey == "" {
		token, ends = strings.TrimPrefix(secret, "Bearer "), r.now.Add(sessionLife)
		if err := r.tryToken(token); r.needsSignIn(err) {
			r.askToSignIn(false, "That is not one of this server's tokens.")
			return nil
		} else if err != nil {
			return err
		}
	} else if !c.sessions.useLaunchKey(secret) {
		return errSignedOut
	}
	r.w.Header().Set(sessionHeader, c.sessions.start(token, ends))
	r.acknowledge()
	return nil
}

func (r *request) tryToken(token string) error {
	// The client would refuse to send such a token.
	if token == "" || strings.ContainsFunc(token, func(c rune) bool { return c <= ' ' || c > '~' }) {
		return errSignedOut
	}
	api, err := r.console.Connect(r.Request, token)
	if err == nil {
		_, err = api.Policies(r.Context())
	}
	return err
}

func signOut(r *request) error {
	r.console.sessions.end(r.sessionKey())
	r.w.Header().Set(sessionHeader, "")
	r.acknowledge()
	return nil
}

type signInForm struct {
	// Launched says that there is no token to ask for, only the launch key.
	Launched, Expired bool
	Problem           string
}

func (r *request) askToSignIn(expired bool, problem string) {
	r.w.Header().Set("WWW-Authenticate", sessionHeader)
	r.render(http.StatusUnauthorized, "sign-in", signInForm{r.console.LaunchKey != "", expired, problem})
}
