//go:build unix

package bench

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"runtime/pprof"
	"testing"
	"time"

	"github.com/useby/useby/internal/a2a/agent"
	"github.com/useby/useby/internal/config"
	"github.com/useby/useby/internal/core/sweep"
	"github.com/useby/useby/internal/local"
	"github.com/useby/useby/internal/testkit/testbed"
	"github.com/useby/useby/shared/api"
)

// contender is one way to have a task cancelled at its deadline.
type contender struct {
	name string
	// start starts it with nothing stored, until the benchmark ends. It is given useby.yaml.
	start func(b *testing.B, configuration string) registrar
}

// registrar returns once a task has been acknowledged.
type registrar func(context.Context, api.Registration) error

var (
	floor = contender{"floor", startFloor}
	serve = contender{"serve", startServe}
	aws   = contender{"aws", func(b *testing.B, configuration string) registrar {
		return postTo(b, startRig(b, testbed.Options{Config: configuration}, 0).URL())
	}}
)

func parseConfig(b *testing.B, configuration string) *config.Config {
	cfg, err := config.Parse("useby.yaml", []byte(configuration))
	check(b, err)
	return cfg
}

// startFloor starts the least that the job can take: a timer for each task, and then
// useby's own two calls, as many at once as useby makes. It stores nothing.
func startFloor(b *testing.B, configuration string) registrar {
	agents := agent.New(parseConfig(b, configuration).Agents, agent.Options{})
	b.Cleanup(agents.Close)
	ctx := b.Context()
	return func(_ context.Context, reg api.Registration) error {
		time.AfterFunc(time.Until(reg.UsefulBy), func() {
			line, err := agents.Open(ctx, reg.Agent, true)
			if err != nil {
				return // The task is then missed among the cancels.
			}
			defer line.Close()
			if _, fault := line.GetTask(ctx, sweep.TaskRef{TaskID: reg.TaskID}); fault == nil {
				_, _ = line.CancelTask(ctx, sweep.TaskRef{TaskID: reg.TaskID}, sweep.CancelReason{Clock: "ttl", Reason: "passed its usefulBy time"})
			}
		})
		return nil
	}
}

func startServe(b *testing.B, configuration string) registrar {
	if flag.Lookup("test.cpuprofile").Value.String()+flag.Lookup("test.memprofile").Value.String() != "" {
		return startServeHere(b, configuration)
	}
	binary, err := usebyBinary()
	check(b, err)
	server, err := testbed.StartServe(b.Context(), binary, testbed.Options{Config: configuration, Dir: b.TempDir(), Log: newLog(b, "serve")})
	check(b, err)
	b.Cleanup(server.Close)
	return postTo(b, server.URL())
}

func startServeHere(b *testing.B, configuration string) (register registrar) {
	// The server's goroutines inherit the label.
	pprof.Do(b.Context(), pprof.Labels("part", "useby"), func(ctx context.Context) {
		server, err := local.Start(ctx, local.Options{
			Config: parseConfig(b, configuration), Dir: b.TempDir(), Listen: "127.0.0.1:0",
			Log: slog.New(slog.NewJSONHandler(newLog(b, "serve"), nil)),
		})
		check(b, err)
		b.Cleanup(func() { check(b, server.Close()) })
		register = postTo(b, server.URL)
	})
	return register
}

// startRig starts the AWS path with its schedule at this period, or at the stack's own if that is zero.
func startRig(b *testing.B, options testbed.Options, tick time.Duration) *testbed.AWS {
	options.Dir, options.Log = b.TempDir(), newLog(b, "rig")
	r, err := testbed.StartAWS(b.Context(), options, tick)
	check(b, err)
	b.Cleanup(func() {
		r.Close()
		check(b, r.DeniedCalls())
	})
	return r
}

// postTo returns the client that useby and Temporal are both measured with. Unlike
// useby's own, it never tries again, so that no failure is hidden.
func postTo(b *testing.B, url string) registrar {
	client := http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: clients}, Timeout: patience}
	b.Cleanup(client.CloseIdleConnections)
	return func(ctx context.Context, reg api.Registration) error {
		body, err := json.Marshal(reg)
		if err != nil {
			return err
		}
		request, err := http.NewRequestWithContext(ctx, http.MethodPost, url+"/v1/tasks", bytes.NewReader(body))
		if err != nil {
			return err
		}
		request.Header.Set("Content-Type", "application/json")
		response, err := client.Do(request)
		if err != nil {
			return err
		}
		defer response.Body.Close()
		if body, err = io.ReadAll(response.Body); response.StatusCode != http.StatusCreated {
			err = errors.Join(err, fmt.Errorf("a registration got %s: %s", response.Status, body))
		}
		return err
	}
}
