//go:build browser

package console_test

import (
	"testing"
	"time"

	"github.com/useby/useby/shared/api"
)

func TestPauseAndResume(t *testing.T) {
	f := serve(t)
	notDue := f.working(time.Hour)
	p := f.open("agents")
	p.wantText("#agent-helpdesk", f.agents["helpdesk"].URL, "enforcing", "1 task")
	p.preview("Pause helpdesk")
	p.fill("Reason", "a bad deploy")
	p.finish("helpdesk")
	f.wantPaused("helpdesk", true, "a bad deploy")
	equal(t, "the other agent's pause", f.agent("billing").Paused, false)

	first, second := f.held("helpdesk"), f.held("helpdesk")
	p.wantText("#agent-helpdesk", "paused", "a bad deploy", "2 cancels")
	p.preview("Resume helpdesk")
	p.wantRows("#preview", first, second)
	p.wantText("#effects", "a bad deploy", "2 tasks", "final")
	p.wantFocus("Go back")
	first.wantUntouched()

	p.fill("Reason", "rolled back")
	p.finish("helpdesk")
	f.wantPaused("helpdesk", false, "rolled back")
	first.wantStopped(api.OutcomeExpired)
	second.wantStopped(api.OutcomeExpired)
	notDue.wantUntouched()
	p.wantTexts("#agent-helpdesk .badge", "enforcing")
}

func TestAResumeWaitsIfACancelFellDueSinceItsPreview(t *testing.T) {
	f := serve(t)
	f.pause("helpdesk", "an incident")
	p := f.open("agents")
	p.preview("Resume helpdesk")
	p.wantGone("#preview")

	held := f.held("helpdesk")
	p.confirm()
	p.wantText("#refused", "changed")
	p.wantRows("#preview", held)
	f.wantPaused("helpdesk", true, "an incident")
	held.wantUntouched()
}

func TestPoliciesAreInWords(t *testing.T) {
	f := serve(t)
	w := f.start(script{}, registration{Policy: "support"})
	f.working(time.Hour)
	p := f.open("policies")
	p.wantText("#policy-support", "ttl", "4 hours", "input-required", "30 minutes", "15 minutes", "cancel")
	p.wantText("#policy-default", "2 hours", "helpdesk", "billing")
	p.follow("#policy-support", "Open tasks with support")
	p.wantRows("#list", w)
}
