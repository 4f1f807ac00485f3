// Package e2e_test runs the real binaries against a real A2A agent. Nothing here
// asserts that anything is quick: a test waits for what must happen, and checks
// that it did not happen early.
package e2e_test

import (
	"context"
	_ "embed"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/useby/useby/internal/a2a/sampleagent"
	"github.com/useby/useby/internal/testkit/testbed"
)

//go:embed testdata/useby.yaml
var configTemplate string

// What every test shares. Starting a runtime is the slow part, so each starts
// once, when a test first needs it.
var (
	scratch string
	agent   *sampleagent.Agent
	started []testbed.Runtime

	binary = sync.OnceValues(func() (string, error) { return testbed.Build(context.Background(), scratch) })

	serveRuntime = sync.OnceValues(func() (*testbed.Serve, error) {
		return start("serve", func(options testbed.Options) (*testbed.Serve, error) {
			path, err := binary()
			if err != nil {
				return nil, err
			}
			return testbed.StartServe(context.Background(), path, options)
		})
	})
	awsRuntime = sync.OnceValues(func() (*testbed.AWS, error) {
		return start("aws", func(options testbed.Options) (*testbed.AWS, error) {
			return testbed.StartAWS(context.Background(), options, awsTick)
		})
	})
)

const awsTick = 2 * time.Second

func configuration() string {
	return strings.NewReplacer("$AGENT", agent.URL, "$RECEIVER", receiver.URL).Replace(configTemplate)
}

var startedMu sync.Mutex

func start[R testbed.Runtime](name string, run func(testbed.Options) (R, error)) (runtime R, err error) {
	dir := filepath.Join(scratch, name)
	if err := os.Mkdir(dir, 0o700); err != nil {
		return runtime, err
	}
	log, err := os.Create(dir + ".log")
	if err != nil {
		return runtime, err
	}
	if runtime, err = run(testbed.Options{Config: configuration(), Secrets: withAgentSecrets(receiver.secrets()), Dir: dir, Log: log}); err == nil {
		startedMu.Lock()
		defer startedMu.Unlock()
		started = append(started, runtime)
	}
	return runtime, err
}

func TestMain(m *testing.M) {
	if err := run(m); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(m *testing.M) (err error) {
	// Scenarios spend their time waiting for deadlines, so far more than one per
	// core can run at once.
	if err := flag.Set("test.parallel", "24"); err != nil {
		return err
	}
	if scratch, err = os.MkdirTemp("", "useby-e2e-"); err != nil {
		return err
	}
	if agent, err = sampleagent.Start(sampleagent.Options{}); err != nil {
		return err
	}
	defer agent.Close()
	receiver.start()
	defer receiver.Close()

	status := m.Run()
	for _, runtime := range started {
		runtime.Close()
		err = errors.Join(err, runtime.DeniedCalls())
	}
	if status != 0 || err != nil {
		return errors.Join(err, fmt.Errorf("useby's logs and data are in %s", scratch))
	}
	return os.RemoveAll(scratch)
}

// scenario is one story, told on a running useby.
type scenario struct {
	name string
	run  func(*scene)
}

func tell(t *testing.T, runtime testbed.Runtime, scenarios []scenario) {
	for _, s := range scenarios {
		t.Run(s.name, func(t *testing.T) {
			t.Parallel()
			s.run(&scene{T: t, runtime: runtime})
		})
	}
}

// onBoth tells the scenarios on each runtime, all at once.
func onBoth(t *testing.T, scenarios ...scenario) {
	t.Run("serve", func(t *testing.T) {
		t.Parallel()
		tell(t, must(serveRuntime()).in(t), scenarios)
	})
	t.Run("aws", func(t *testing.T) {
		t.Parallel()
		tell(t, must(awsRuntime()).in(t), scenarios)
	})
}

// result lets a call that returns a value and an error be checked in line.
type result[T any] struct {
	value T
	err   error
}

func must[T any](value T, err error) result[T] { return result[T]{value, err} }

func (r result[T]) in(t testing.TB) T {
	t.Helper()
	if r.err != nil {
		t.Fatal(r.err)
	}
	return r.value
}
