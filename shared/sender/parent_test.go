package sender_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/useby/useby/shared/api"
	"github.com/useby/useby/shared/deadline"
	"github.com/useby/useby/shared/sender"
)

// e2e/senders has these cases for the transport.
func TestTheInterceptorsParent(t *testing.T) {
	inherited, own := api.Parent{Agent: "quotes", TaskID: "inherited", Tenant: "acme"}, api.Parent{Agent: "quotes", TaskID: "own"}
	for name, c := range map[string]struct {
		inherited, want api.Parent
		own             any
		freed           bool
		reports         []string
	}{
		"none":                        {},
		"the context's":               {inherited: inherited, want: inherited},
		"the message's own":           {inherited: inherited, own: own, want: own},
		"none for work that is freed": {inherited: inherited, freed: true},
		"a malformed one":             {inherited: inherited, own: "own", reports: []string{"ignored a message's parent"}},
		"one that is not UTF-8":       {inherited: api.Parent{Agent: "quotes", TaskID: "\xff"}, reports: []string{"ignored a message's parent"}},
		"one that useby refuses":      {inherited: api.Parent{Agent: "nobody", TaskID: "t"}, reports: []string{"refused the parent"}},
	} {
		withFixture(t, name, func(f *fixture) {
			agent, _ := f.connect("plain", sender.Options{TTL: minute})
			ctx, request := deadline.WithParent(f.Context(), c.inherited), newRequest("ask")
			if c.freed {
				ctx = deadline.NewContext(context.WithoutCancel(ctx), time.Time{})
			}
			if c.own != nil {
				request.Message.Metadata = map[string]any{deadline.URI: map[string]any{"parent": c.own}}
			}
			before := fmt.Sprint(request.Message)
			f.send(ctx, agent, request)
			equal(f, "the parent", parentOf(f.only()), c.want)
			equal(f, "useby's time", f.since(f.only().UsefulBy), minute)
			equal(f, "the agent's time", f.stamp(), minute)
			equal(f, "fields that the agent got", len(f.received[0].Message.Metadata[deadline.URI].(map[string]any)), 1)
			equal(f, "the caller's message", fmt.Sprint(request.Message), before)
			f.reports(c.reports...)
		})
	}
	withFixture(t, "none from a follow-up", func(f *fixture) {
		agent, _ := f.connect("plain", sender.Options{})
		answer := newRequest("ask")
		answer.Message = deadline.StampParent(answer.Message, own)
		answer.Message.TaskID = f.send(f.Context(), agent, newRequest("ask")).ID
		f.send(deadline.WithParent(f.Context(), inherited), agent, answer)
		equal(f, "the parent", parentOf(f.only()), api.Parent{})
		equal(f, "metadata that the agent got", len(f.received[1].Message.Metadata), 0)
		f.reports()
	})
}

// parentOf returns a task's parent as a sender names it.
func parentOf(task api.Task) (parent api.Parent) {
	if task.Parent != nil {
		parent = *task.Parent
		parent.ID = ""
	}
	return parent
}
