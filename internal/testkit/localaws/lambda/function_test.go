//go:build !quick

package lambda_test

import (
	"context"
	"errors"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	runtime "github.com/aws/aws-lambda-go/lambda"

	"github.com/useby/useby/internal/testkit/localaws/lambda"
)

type reply struct {
	Process int
	Version string
}

// TestMain makes the test binary a function, when it is run as one.
func TestMain(m *testing.M) {
	if os.Getenv("AWS_LAMBDA_RUNTIME_API") == "" {
		m.Run()
		return
	}
	runtime.Start(func(command string) (reply, error) {
		switch {
		case command == "fail":
			return reply{}, errors.New("failed on purpose")
		case command == "panic":
			panic("panicked on purpose")
		case strings.HasPrefix(command, "http://"):
			response, err := http.Get(command)
			if err != nil {
				return reply{}, err
			}
			response.Body.Close()
		}
		return reply{Process: os.Getpid(), Version: os.Getenv("VERSION")}, nil
	})
}

func spec(t *testing.T, version string, timeout time.Duration) lambda.Spec {
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	dir := t.TempDir()
	if err := os.Symlink(self, filepath.Join(dir, "bootstrap")); err != nil {
		t.Fatal(err)
	}
	return lambda.Spec{Dir: dir, Env: []string{"VERSION=" + version}, Timeout: timeout, MemoryMB: 128}
}

func newFunction(t *testing.T, timeout time.Duration) *lambda.Function {
	f := lambda.New("test", spec(t, "1", timeout), log.New(t.Output(), "", 0))
	t.Cleanup(f.Close)
	return f
}

func invoke(t *testing.T, f *lambda.Function) reply {
	t.Helper()
	got, err := lambda.Invoke[reply](t.Context(), f, "reply")
	if err != nil {
		t.Fatal(err)
	}
	return got
}

// gate is a server that blocks the function that calls it, until the function disconnects or
// the gate opens.
type gate struct {
	url     string
	entered chan context.Context
	open    chan struct{}
}

func newGate(t *testing.T) gate {
	g := gate{entered: make(chan context.Context, 1), open: make(chan struct{})}
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		g.entered <- r.Context()
		select {
		case <-r.Context().Done():
		case <-g.open:
		}
	}))
	t.Cleanup(server.Close)
	g.url = server.URL
	return g
}

// hold starts an invocation, and returns once it is waiting at the gate.
func (g gate) hold(t *testing.T, f *lambda.Function) (call context.Context, result <-chan error) {
	done := make(chan error, 1)
	go func() {
		_, err := lambda.Invoke[reply](t.Context(), f, g.url)
		done <- err
	}()
	select {
	case call = <-g.entered:
	case err := <-done:
		t.Fatalf("the function never reached the gate: %v", err)
	}
	return call, done
}

func TestOnlyACrashReplacesTheProcess(t *testing.T) {
	f := newFunction(t, time.Minute)
	for command, sameProcess := range map[string]bool{"fail": true, "panic": false} {
		before := invoke(t, f)
		if _, err := lambda.Invoke[reply](t.Context(), f, command); err == nil || !strings.Contains(err.Error(), "ed on purpose") {
			t.Errorf("%s: got the error %v", command, err)
		}
		if after := invoke(t, f); (after == before) != sameProcess {
			t.Errorf("%s: the process was %d, and is %d", command, before.Process, after.Process)
		}
	}
}

func TestTimeoutIsAnError(t *testing.T) {
	_, err := lambda.Invoke[reply](t.Context(), newFunction(t, time.Second), newGate(t).url)
	if err == nil || !strings.Contains(err.Error(), "timed out after 1.00 seconds") {
		t.Errorf("got %v, want a timeout", err)
	}
}

func TestKillEndsABusyFunction(t *testing.T) {
	f := newFunction(t, time.Hour)
	call, result := newGate(t).hold(t, f)
	f.Kill()
	if <-result == nil {
		t.Error("the invocation succeeded")
	}
	// The call to the gate is disconnected only when the function's own process dies.
	<-call.Done()
	invoke(t, f)
}

func TestUpdateLetsABusyFunctionFinish(t *testing.T) {
	f, g := newFunction(t, time.Hour), newGate(t)
	_, result := g.hold(t, f)
	f.Update(spec(t, "2", time.Hour))
	during := invoke(t, f)
	close(g.open)
	if err := <-result; err != nil {
		t.Error(err)
	}
	if after := invoke(t, f); during.Version != "2" || after != during {
		t.Errorf("got %v and then %v, want one process of version 2", during, after)
	}
}

func TestFunctionsShareTheAccountsConcurrency(t *testing.T) {
	limited := spec(t, "1", time.Minute)
	limited.Account = &lambda.Account{Limit: 1}
	busy, other := lambda.New("busy", limited, log.New(t.Output(), "", 0)), lambda.New("other", limited, log.New(t.Output(), "", 0))
	t.Cleanup(busy.Close)
	t.Cleanup(other.Close)
	g := newGate(t)
	_, result := g.hold(t, busy)
	if _, err := lambda.Invoke[reply](t.Context(), other, "reply"); !errors.Is(err, lambda.ErrThrottled) || other.Usage().Throttles != 1 {
		t.Errorf("got error %v and usage %+v, want one throttle", err, other.Usage())
	}

	close(g.open)
	if _, err := lambda.InvokeWithRetries[reply](t.Context(), other, "reply"); errors.Join(err, <-result) != nil {
		t.Errorf("an invocation failed after the other had ended: %v", err)
	}
}
