//go:build browser

package console_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/useby/useby/shared/api"
	"github.com/useby/useby/shared/policy"
)

// wantCount waits for a cell of the table of agents, found by its column's heading.
func (p *page) wantCount(agent, column, count string) {
	p.Helper()
	want(p, js("user.texts(%s)[user.texts('#by-agent thead th').indexOf(%s)]", "#agent-"+agent+" > *", column), count)
}

// wantTicking waits for a countdown to change.
func (p *page) wantTicking(selector string) {
	p.Helper()
	p.wantText(selector, "in ")
	countdown := js("user.texts(%s)[0]", selector)
	want(p, countdown+js(" !== %s", read[string](p, countdown)), true)
}

func TestOverview(t *testing.T) {
	f := serve(t)
	later, sooner := f.working(50*time.Minute), f.working(20*time.Minute)
	asking := f.start(script{State: api.StateInputRequired}, registration{Agent: "billing", TTL: policy.Duration(40 * time.Minute)}).awaitLook()
	escalated, expired := f.escalated(registration{}), f.expired(registration{})
	p := f.open("")

	p.wantText("#heading", "ops")
	p.wantRows("#attention", escalated)
	p.wantRows("#next", sooner, asking, later, escalated)
	p.wantTicking("#next-" + sooner.ID + " [data-countdown]")
	p.wantRows("#recent", expired)
	p.wantText("#recent", "expired", "ttl")
	p.wantTexts("#totals b", "4", "1", "0", "0")
	p.wantCount("helpdesk", "Open", "3")
	p.wantCount("helpdesk", "working", "3")
	p.wantCount("helpdesk", "input-required", "0")
	p.wantCount("billing", "Open", "1")
	p.wantCount("billing", "input-required", "1")

	p.follow("#agent-helpdesk", "3")
	p.wantRows("#list", sooner, later, escalated)
}

func TestOverviewShowsAnAgentDownAndOnePaused(t *testing.T) {
	f := serve(t)
	p := f.open("")
	p.wantTexts("#by-agent .badge", "enforcing", "enforcing")

	f.pause("helpdesk", "an incident")
	f.held("helpdesk")
	// One task that fails is not an outage.
	f.agents["billing"].Close()
	for i := range 20 {
		f.register(registration{Agent: "billing", TaskID: fmt.Sprint("unreachable-", i), Policy: "brief"})
	}
	p.wantTexts("#agent-helpdesk .badge", "paused")
	p.wantTexts("#agent-billing .badge", "down")
	p.wantText("#totals", "1 held")

	p.follow("#by-agent", "billing")
	p.wantText("#agent-billing .notice", "down")
	p.wantText("#agent-helpdesk .notice", "ops", "an incident")
}

func TestSaveATaskInTwoClicks(t *testing.T) {
	f := serve(t)
	urgent, other := f.working(10*time.Minute), f.working(30*time.Minute)
	p := f.open("")
	p.wantRows("#next", urgent, other)

	p.preview("Renew " + urgent.TaskID)
	p.finish("Renewed")

	urgent.wantRenewed(time.Hour, "console")
	other.wantUntouched()
	p.wantRows("#next", other, urgent)
}

func TestNoTasks(t *testing.T) {
	f := serveWithoutTokens(t)
	p := f.open("")
	p.wantText("#no-tasks", "useby register")
	p.wantTexts("#totals b", "0", "0", "0", "0")
	p.follow("#top", "Tasks")
	p.wantText("#list .empty")
	p.follow("#top", "Report")
	p.wantText("#report", "No tasks")

	p.follow("#top", "Overview")
	first := f.working(time.Hour)
	p.wantRows("#next", first)
	p.wantGone("#no-tasks")
}
