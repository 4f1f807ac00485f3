package demo

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/useby/useby/internal/a2a/sampleagent"
	"github.com/useby/useby/internal/config"
	"github.com/useby/useby/internal/core/wallclock"
	"github.com/useby/useby/internal/local"
	"github.com/useby/useby/shared/api"
	"github.com/useby/useby/shared/client"
)

//go:embed console.yaml
var consoleConfiguration string

// Console is the demo that stays open, with live tasks for the console to show.
type Console struct {
	// Dir is the data folder, and Listen is useby's HOST:PORT.
	Dir, Listen string
	// Clock times the sample tasks. useby itself follows the machine's clock.
	Clock wallclock.Clock
}

// Run starts useby and four sample agents, and keeps them busy until ctx ends.
func (c Console) Run(ctx context.Context, out io.Writer) (err error) {
	w := &workload{agents: map[string]*sampleagent.Agent{}, clock: c.Clock}
	for _, name := range []string{"quotes", "helpdesk", "research", "planner"} {
		agent, err := sampleagent.Start(sampleagent.Options{Forgetful: true})
		if err != nil {
			return err
		}
		defer agent.Close()
		w.agents[name] = agent
	}
	cfg, err := config.Parse("demo", []byte(os.Expand(consoleConfiguration, func(name string) string { return w.agents[name].URL })))
	if err != nil {
		return err
	}
	server, err := local.Start(ctx, local.Options{Config: cfg, Dir: c.Dir, Listen: c.Listen})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, server.Close()) }()

	// Ctrl-C is how this demo ends, so a call that it interrupts is not a failure.
	if err := c.play(ctx, out, w, server.URL); ctx.Err() == nil {
		return err
	}
	return nil
}

func (c Console) play(ctx context.Context, out io.Writer, w *workload, address string) (err error) {
	if w.api, err = client.New(ctx, address, client.Options{}); err != nil {
		return err
	}
	if _, err := w.api.Pause(ctx, "planner", api.Why{Reason: "The maps service is slow, so plans are taking longer"}); err != nil {
		return err
	}
	if err := w.open(ctx); err != nil {
		return err
	}
	fmt.Fprintln(out, "listening on", address)
	fmt.Fprintf(out, "\nFour sample agents are at work. Open the console in a browser:\n\n  %s/console/\n\nPress Ctrl-C to stop.\n", address)
	for {
		if err := c.Clock.SleepUntil(ctx, c.Clock.Now().Add(time.Second)); err != nil {
			return err
		}
		if err := w.step(ctx); err != nil {
			return err
		}
	}
}
