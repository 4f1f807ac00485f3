//go:build browser

package console_test

import "testing"

// wantReported waits for the report's first total, which is its number of tasks.
func (p *page) wantReported(count string) {
	p.Helper()
	want(p, "user.texts('#report .tiles b')[0]", count)
}

func TestReport(t *testing.T) {
	f := serve(t)
	f.expired(registration{}).awaitLogged()
	p := f.open("report")
	p.wantReported("1")
	p.wantText("#report", "helpdesk", "brief")

	f.expired(registration{Agent: "billing"}).awaitLogged()
	p.click("Read the logs again")
	p.wantReported("2")
	p.wantText("#report", "helpdesk", "billing")

	p.follow("#periods", "All time")
	p.wantAddress("report?period=all")
	p.wantReported("2")

	// The report that ops has just made must not be the one that guest gets.
	guest := newPage(t, f.runtime.URL())
	guest.visit("report?period=all")
	guest.signIn(guestToken)
	guest.wantReported("1")
	guest.wantText("#report", "helpdesk")
	guest.wantNoTrace("billing")
}
