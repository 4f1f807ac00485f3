//go:build browser

package console_test

import (
	"testing"
	"time"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp/kb"

	"github.com/useby/useby/shared/api"
)

// tabTo presses Tab until this control has the focus, and checks that the focus can be seen.
func (p *page) tabTo(name string) {
	p.Helper()
	const mostControls = 60
	for range mostControls {
		p.press(kb.Tab)
		if read[string](p, "user.nameOf(document.activeElement)") == name {
			want(p, "getComputedStyle(document.activeElement).outlineStyle !== 'none'", true)
			return
		}
	}
	p.Fatalf("Tab never reaches %q", name)
}

func TestByKeyboardAlone(t *testing.T) {
	f := serve(t)
	kept, unwanted := f.working(10*time.Minute), f.working(20*time.Minute)
	p := newPage(t, f.runtime.URL())
	p.visit("")
	p.wantFocus("Token")
	p.press(opsToken + kb.Enter)
	p.wantText("h1", "Overview")

	p.tabTo("Tasks")
	p.navigate(func() { p.press(kb.Enter) })
	p.press(kb.Tab)
	p.wantFocus("Skip to the content")
	p.press(kb.Enter)
	p.tabTo("Select " + kept.TaskID)
	p.press(" ")
	call(p, input.DispatchKeyEvent, input.DispatchKeyEventParams{Type: kb.KeyDown, Key: "Enter", Text: "\r"})
	p.wantFocus("Renew")
	p.press(kb.Enter)
	p.wantFocus("For")
	p.press("2h")
	p.tabTo("Reason")
	p.press("no mouse" + kb.Enter)
	p.wantText("#toast", "Renewed")
	kept.wantRenewed(2*time.Hour, "no mouse")

	// press sends a key's character separately, so a page could not keep it from being typed.
	call(p, input.DispatchKeyEvent, input.DispatchKeyEventParams{Type: kb.KeyDown, Key: "/", Text: "/"})
	p.wantFocus("Find a task by id")
	p.navigate(func() { p.press(unwanted.TaskID + kb.Enter) })
	p.wantText("h1", unwanted.TaskID)
	p.tabTo("Cancel")
	p.press(kb.Enter)
	p.wantFocus("Reason")
	p.dismiss()
	p.wantFocus("Cancel")
	p.press(kb.Enter)
	p.wantFocus("Reason")
	p.press("and/or no mouse" + kb.Enter)
	unwanted.wantStopped(api.OutcomeCanceled)
	unwanted.wantEvent(api.EventCancelRequested, "and/or no mouse")
}
