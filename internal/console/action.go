package console

import (
	"fmt"
	"net/http"
	"net/url"
	"strconv"

	"github.com/useby/useby/internal/explain"
	"github.com/useby/useby/shared/api"
)

// action is a change that a person previews, and then confirms. Both steps read the same form.
type action struct {
	name    string
	preview func(*request) (*dialog, error)
	// apply says what it did. It can do part of its work, and return an error too.
	apply func(*request) (done string, err error)
	// final says that it can lead to a cancel. It is then carried out only while its preview
	// has the basis that the person saw.
	final bool
}

func actions() []action {
	return []action{
		{name: "renew", preview: previewRenewal, apply: renew},
		{name: "release", preview: previewRelease, apply: release},
		{name: "pause", preview: previewPause, apply: pause},
		{name: "cancel", preview: previewCancel, apply: cancel, final: true},
		{name: "reapply", preview: previewReapply, apply: reapply, final: true},
		{name: "resume", preview: previewResume, apply: resume, final: true},
	}
}

// dialog is the preview of an action, and its form.
type dialog struct {
	Action, Title string
	// Confirm labels the button. There is none if the action cannot be taken.
	Confirm   string
	Dangerous bool
	Lines     []explain.Line
	Rows      []row
	// SaveAddress leads to the list in which the tasks that would be cancelled can be saved.
	SaveAddress string
	// Following lists some of the descendants that would be cancelled too.
	Following []api.Relative
	// Subject holds the hidden fields that say what the action is for.
	Subject url.Values
	// Basis sums up what a final action's preview rests on, and Stops counts the tasks that it
	// would have cancelled.
	Basis string
	Stops int

	// The fields to fill in. Only a renewal has For, and only a reapply has Policies.
	For, Policy, Reason, ReasonHint string
	Policies                        []string
	NeedsReason                     bool

	// Done and Problem are the result of an attempt that did not wholly succeed.
	Done, Problem string
}

// FocusOnReason is false where one press of Enter in that field would let a cancel through.
func (d *dialog) FocusOnReason() bool { return d.NeedsReason || !d.Dangerous }

// agreesWith reports whether a form was confirmed on a preview that still holds. The number of
// cancels may grow by a tenth, or a busy agent could never be resumed.
func (d *dialog) agreesWith(form url.Values) bool {
	seen, err := strconv.Atoi(form.Get("stops"))
	return err == nil && d.Confirm != "" && d.Basis == form.Get("basis") && d.Stops <= seen+seen/10
}

// say adds a line, unless it is empty.
func (d *dialog) say(tone explain.Tone, text string) {
	if text != "" {
		d.Lines = append(d.Lines, explain.Line{Tone: tone, Text: text})
	}
}

func (a action) show(r *request) error {
	d, err := a.preview(r)
	if err == nil {
		a.render(r, http.StatusOK, d)
	}
	return err
}

func (a action) render(r *request, status int, d *dialog) {
	d.Action, d.Reason = a.name, r.FormValue("reason")
	for i := range d.Rows {
		d.Rows[i].Renewable = false
	}
	r.render(status, "dialog", d)
}

func (a action) carryOut(r *request) error {
	if a.final {
		d, err := a.preview(r)
		if err != nil {
			return err
		}
		if !d.agreesWith(r.Form) {
			d.Problem = "Nothing was done, because things have changed since this was shown. Read it again."
			a.render(r, http.StatusConflict, d)
			return nil
		}
	}
	done, failure := a.apply(r)
	if failure == nil {
		r.render(http.StatusOK, "done", done)
		return nil
	}
	if refusal(failure) == 0 {
		return fmt.Errorf("%s%w", done, failure)
	}
	d, err := a.preview(r)
	if err != nil {
		return fmt.Errorf("%s%w", done, failure)
	}
	d.Done, d.Problem = done, "useby refused: "+sentence(failure)
	a.render(r, refusal(failure), d)
	return nil
}
