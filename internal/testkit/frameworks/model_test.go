//go:build frameworks

package frameworks_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"
	"time"
)

// model is a fake model provider for one task. The task's prompt is its address, and the agent
// asks it for one word at a time. So the test controls the speed of the work, and sees whether
// the work continues.
type model struct {
	t      *testing.T
	prompt string
	// asked holds a value once the agent has asked for a word that it has not been given.
	asked    chan struct{}
	words    chan string
	finished chan struct{}
	hungUp   chan struct{}
	cleaned  chan struct{}
}

func newModel(t *testing.T) *model {
	m := &model{
		t: t, asked: make(chan struct{}, 1), words: make(chan string),
		finished: make(chan struct{}), hungUp: make(chan struct{}), cleaned: make(chan struct{}),
	}
	noteHangUp := sync.OnceFunc(func() { close(m.hungUp) })
	routes := http.NewServeMux()
	routes.HandleFunc("GET /answer", func(w http.ResponseWriter, r *http.Request) {
		select {
		case m.asked <- struct{}{}:
		default:
		}
		select {
		case word := <-m.words:
			_, _ = io.WriteString(w, word)
		case <-m.finished:
			w.WriteHeader(http.StatusNoContent)
		case <-t.Context().Done():
			w.WriteHeader(http.StatusNoContent)
		case <-r.Context().Done():
			noteHangUp()
		}
	})
	routes.HandleFunc("GET /answer/cleanup", func(http.ResponseWriter, *http.Request) {
		select {
		case <-m.cleaned:
		case <-t.Context().Done():
		}
	})
	server := httptest.NewServer(routes)
	t.Cleanup(server.Close)
	m.prompt = server.URL + "/answer"
	return m
}

// say gives the agent a word and returns when it asks for the next, which shows that
// its work goes on.
func (m *model) say() {
	m.t.Helper()
	select {
	case m.words <- "word ":
	case <-m.hungUp:
		m.t.Fatal("the agent has hung up on its model")
	}
	m.await(m.asked, "ask for the next word")
}

// finish ends the answer.
func (m *model) finish() { close(m.finished) }

// endCleanup lets an agent finish its cleanup after a cancel.
func (m *model) endCleanup() { close(m.cleaned) }

func (m *model) awaitStart() {
	m.t.Helper()
	m.await(m.asked, "call its model")
}

func (m *model) awaitHangUp() {
	m.t.Helper()
	m.await(m.hungUp, "hang up on its model")
}

func (m *model) await(event <-chan struct{}, what string) {
	m.t.Helper()
	select {
	case <-event:
	case <-time.After(waitTimeout):
		m.t.Fatalf("the agent did not %s", what)
	}
}
