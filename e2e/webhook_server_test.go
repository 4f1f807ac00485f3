package e2e_test

import (
	"bytes"
	"encoding/base64"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"time"
)

var signingKey = "whsec_" + base64.StdEncoding.EncodeToString([]byte("a key for these tests only"))

// receiver is every webhook in the configuration, each at its own path.
var receiver = new(webhookServer)

type webhookServer struct {
	*httptest.Server

	mu    sync.Mutex
	posts []post
	// answers holds, by a task's id, what chooses the status of a post about it.
	answers map[string]func(*http.Request) int
}

type post struct {
	path   string
	header http.Header
	body   []byte
	at     time.Time
}

func (w *webhookServer) start() {
	w.answers = map[string]func(*http.Request) int{}
	w.Server = httptest.NewServer(w)
}

func (w *webhookServer) secrets() map[string]string {
	return map[string]string{"signing-key": signingKey, "slack-url": w.URL + "/slack"}
}

func (w *webhookServer) ServeHTTP(reply http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return
	}
	answer := func(*http.Request) int { return http.StatusNoContent }
	w.mu.Lock()
	w.posts = append(w.posts, post{r.URL.Path, r.Header, body, time.Now()})
	for taskID, other := range w.answers {
		if bytes.Contains(body, []byte(taskID)) {
			answer = other
		}
	}
	w.mu.Unlock()
	reply.WriteHeader(answer(r))
}

// answer has posts about the task answered so.
func (w *watched) answer(status func(*http.Request) int) *watched {
	receiver.mu.Lock()
	defer receiver.mu.Unlock()
	receiver.answers[w.ID] = status
	return w
}

// posts returns what has been posted to a path about the task.
func (w *watched) posts(path string) []post {
	receiver.mu.Lock()
	defer receiver.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(receiver.posts), func(p post) bool {
		return p.path != path || !bytes.Contains(p.body, []byte(w.ID))
	})
}

// posted waits until there are at least n of those.
func (w *watched) posted(path string, n int) []post {
	w.s.Helper()
	w.s.await("posts to "+path, func() bool { return len(w.posts(path)) >= n })
	return w.posts(path)
}

// always is the answer that never changes.
func always(status int) func(*http.Request) int { return func(*http.Request) int { return status } }
