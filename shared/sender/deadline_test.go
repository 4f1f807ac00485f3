package sender_test

import (
	"strings"
	"testing"
	"time"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/useby/useby/shared/api"
	"github.com/useby/useby/shared/deadline"
	"github.com/useby/useby/shared/sender"
)

const minute, fresh = time.Minute, 90 * time.Second

func TestWhichDeadlineATaskGets(t *testing.T) {
	pause := func(w *world) {
		_, err := w.useby.Pause(w.Context(), "quotes", api.Why{})
		w.check(err)
	}
	declareDurable := func(w *world) {
		w.agent.Card.Capabilities.Extensions = []a2a.AgentExtension{deadline.Extension(api.PublishedPolicy{Durable: true})}
	}
	hidePolicies := func(w *world) { w.failing = "/policies" }
	slowClock := func(w *world) { w.ahead = 3 * minute }
	for name, c := range map[string]struct {
		agent, policy           string
		ttl, message, inherited time.Duration
		prepare                 func(*world)
		// told is what the agent is told, and held what useby holds.
		told, held time.Duration
		reports    []string
	}{
		"none":                               {agent: "plain"},
		"the sender's":                       {agent: "plain", ttl: minute, told: minute, held: minute},
		"the policy's":                       {agent: "quotes", told: fresh, held: fresh},
		"the policy's, by the agent's url":   {agent: "https://quotes.example.com/", told: fresh, held: fresh},
		"a named policy's":                   {agent: "plain", policy: "fresh", told: fresh, held: fresh},
		"the sender's replaces the policy's": {agent: "quotes", ttl: 9 * minute, told: 9 * minute, held: 9 * minute},
		"the message's replaces both":        {agent: "quotes", ttl: minute, message: 9 * minute, told: 9 * minute, held: 9 * minute},
		"an inherited one":                   {agent: "plain", inherited: minute, told: minute, held: minute},
		"inherited before the sender's":      {agent: "plain", ttl: 2 * minute, inherited: minute, told: minute, held: minute},
		"inherited after the sender's":       {agent: "plain", ttl: minute, inherited: 2 * minute, told: minute, held: minute},
		"inherited before the policy's":      {agent: "quotes", inherited: minute, told: minute, held: minute},
		"inherited after the policy's":       {agent: "quotes", inherited: 9 * minute, told: fresh, held: fresh},
		"a forwarded message's is inherited": {agent: "quotes", message: 9 * minute, inherited: 9 * minute, told: fresh, held: fresh},
		"one that has just passed":           {agent: "plain", inherited: -time.Second, told: -time.Second, held: -time.Second},

		"a durable agent inherits none":         {agent: "renders", inherited: minute},
		"nor from a forwarded message":          {agent: "renders", inherited: minute, message: minute},
		"nor does it take the sender's":         {agent: "renders", ttl: minute, reports: []string{"durable"}},
		"a durable policy inherits none":        {agent: "quotes", policy: "durable", inherited: minute},
		"nor does an agent whose card says so":  {agent: "plain", inherited: minute, prepare: declareDurable},
		"an agent is not told of a rehearsal":   {agent: "plain", policy: "rehearses", ttl: minute, held: minute},
		"nor of a limit that begins a ladder":   {agent: "plain", policy: "warns", held: fresh},
		"nor of one that a pause holds back":    {agent: "quotes", prepare: pause, held: fresh},
		"even if the pause is partial":          {agent: "quotes", prepare: func(w *world) { w.partlyPaused = true }, held: fresh},
		"a slow clock takes nothing off a ttl":  {agent: "plain", ttl: minute, prepare: slowClock, told: 4 * minute, held: 4 * minute},
		"nor off the policy's":                  {agent: "quotes", prepare: slowClock, told: 3*minute + fresh, held: 3*minute + fresh},
		"policy unknown: the sender's is told":  {agent: "plain", ttl: 9 * minute, prepare: hidePolicies, reports: []string{"could not read the policy"}},
		"policy unknown: inherited is not told": {agent: "plain", inherited: minute, prepare: hidePolicies, held: minute, reports: []string{"could not read the policy"}},
	} {
		inWorld(t, name, func(w *world) {
			if c.prepare != nil {
				c.prepare(w)
			}
			ctx, request := w.Context(), order("ask")
			if c.message != 0 {
				request.Message = deadline.Stamp(request.Message, w.began.Add(c.message))
			}
			if c.inherited != 0 {
				ctx = deadline.NewContext(ctx, w.began.Add(c.inherited))
			}
			agent, _ := w.connect(c.agent, sender.Options{TTL: c.ttl, Policy: c.policy})
			w.send(ctx, agent, request)
			w.reports(c.reports...)
			if w.failing != "" && c.ttl != 0 {
				// The ttl runs from the sending, which follows the wait for useby.
				c.told = w.since(w.only().CreatedAt) + c.ttl
				c.held = c.told
			}
			equal(w, "the agent's time", w.stamp(), c.told)
			equal(w, "useby's time", w.since(w.only().UsefulBy), c.held)
		})
	}
}

func TestDurableWorkSurvivesDoubt(t *testing.T) {
	inWorld(t, "useby is down at first, and refuses the inherited time later", func(w *world) {
		agent, _ := w.connect("renders", sender.Options{})
		w.failing = "/v1/"
		time.AfterFunc(minute, func() { w.note(func() { w.failing = "" }) })
		w.send(deadline.NewContext(w.Context(), w.began.Add(minute)), agent, order("dawdle"))
		w.reports("could not read the policy", "is not enforcing the deadline")
		equal(w, "the agent's time", w.stamp(), 0)
		equal(w, "useby's time", w.since(w.only().UsefulBy), 0)
	})
	inWorld(t, "what spared a task still does while useby is down", func(w *world) {
		agent, _ := w.connect("plain", sender.Options{Policy: "rehearses", TTL: minute})
		w.send(w.Context(), agent, order("ask"))
		<-time.After(time.Hour)
		w.note(func() { w.failing = "/v1/" })
		w.send(w.Context(), agent, order("ask"))
		equal(w, "the agent's time", w.stamp(), 0)
	})
	inWorld(t, "a pause is heeded within half a minute", func(w *world) {
		agent, _ := w.connect("quotes", sender.Options{})
		w.send(w.Context(), agent, order("ask"))
		_, err := w.useby.Pause(w.Context(), "quotes", api.Why{})
		w.check(err)
		<-time.After(30 * time.Second)
		w.send(w.Context(), agent, order("ask"))
		equal(w, "the agent's time", w.stamp(), 0)
	})
}

func TestMistakes(t *testing.T) {
	inWorld(t, "a TTL with no unit sends nothing", func(w *world) {
		agent, _ := w.connect("plain", sender.Options{TTL: 90})
		_, err := agent.SendMessage(w.Context(), order("ask"))
		equal(w, "the error says what to write", err != nil && strings.Contains(err.Error(), "90 * time.Second"), true)
		equal(w, "messages", len(w.received), 0)
	})
	inWorld(t, "a malformed stamp gives way to the ttl", func(w *world) {
		agent, _ := w.connect("plain", sender.Options{TTL: minute})
		request := order("ask")
		request.Message.Metadata = map[string]any{deadline.URI: "soon"}
		w.send(w.Context(), agent, request)
		w.reports("ignored a message's deadline")
		equal(w, "the agent's time", w.stamp(), minute)
	})
	inWorld(t, "useby does not enforce a time from the wrong zone", func(w *world) {
		agent, _ := w.connect("plain", sender.Options{})
		w.send(deadline.NewContext(w.Context(), w.began.Add(-time.Hour)), agent, order("ask"))
		w.reports("check the zone")
		equal(w, "tasks", len(w.tasks()), 0)
	})
	for phrase, c := range map[string]struct{ agent, policy string }{
		"no such agent":    {agent: "qoutes"},
		"several agents":   {agent: "https://shared.example.com"},
		`no policy "frsh"`: {agent: "plain", policy: "frsh"},
	} {
		inWorld(t, phrase, func(w *world) {
			agent, _ := w.connect(c.agent, sender.Options{Policy: c.policy})
			w.send(deadline.NewContext(w.Context(), w.began.Add(minute)), agent, order("ask"))
			w.reports(phrase, "may not be registered")
			equal(w, "the agent's time", w.stamp(), 0)
		})
	}
}
