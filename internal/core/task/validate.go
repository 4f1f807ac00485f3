package task

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/useby/useby/shared/api"
)

// These limits keep the largest record far below DynamoDB's 400 KB.
const (
	maxIdentifier = 512
	maxReferences = 32
	maxLabels     = 32
	maxLabelName  = 128
	maxLabelValue = 256
	maxReason     = 1024
)

// Invalid is a request that can never be right, whatever the task's state.
type Invalid struct{ Field, Text string }

func (e *Invalid) Error() string { return e.Field + ": " + e.Text }

func invalid(field, format string, args ...any) error {
	return &Invalid{Field: field, Text: fmt.Sprintf(format, args...)}
}

// Conflict is a request that the task, as it stands, does not allow.
type Conflict struct{ Field, Text string }

func (e *Conflict) Error() string { return e.Text }

// Check validates a registration, without regard to the configuration or the store.
func Check(reg api.Registration) error {
	switch {
	case reg.Agent == "":
		return invalid("agent", "is required; give the agent's name or url")
	case strings.TrimSpace(reg.TaskID) == "":
		return invalid("taskId", "is required; give the id that the agent returned")
	case reg.TTL != 0 && !reg.UsefulBy.IsZero():
		return invalid("ttl", "cannot be given with usefulBy; keep one")
	case len(reg.ReferenceTaskIDs) > maxReferences:
		return invalid("referenceTaskIds", "has %d ids; the most is %d", len(reg.ReferenceTaskIDs), maxReferences)
	case len(reg.Labels) > maxLabels:
		return invalid("labels", "has %d labels; the most is %d", len(reg.Labels), maxLabels)
	}
	errs := []error{
		checkText("taskId", reg.TaskID, maxIdentifier),
		checkText("contextId", reg.ContextID, maxIdentifier),
		checkText("tenant", reg.Tenant, maxIdentifier),
		checkTime("createdAt", reg.CreatedAt),
		checkTime("usefulBy", reg.UsefulBy),
		checkTime("stamp", reg.Stamp),
	}
	if reg.Parent != nil {
		errs = append(errs, checkParent(*reg.Parent))
	}
	for i, id := range reg.ReferenceTaskIDs {
		errs = append(errs, checkText(fmt.Sprintf("referenceTaskIds[%d]", i), id, maxIdentifier))
	}
	for _, name := range slices.Sorted(maps.Keys(reg.Labels)) {
		errs = append(errs, checkText("labels", name, maxLabelName), checkText("labels."+name, reg.Labels[name], maxLabelValue))
	}
	for _, name := range slices.Sorted(maps.Keys(reg.Headers)) {
		errs = append(errs, checkHeader("headers."+name, reg.Headers[name]))
	}
	for _, err := range errs {
		if err != nil {
			return err
		}
	}
	return nil
}

func checkParent(p api.Parent) error {
	switch {
	case p.Agent == "":
		return invalid("parent.agent", "is required; give the name or url of the parent's agent")
	case strings.TrimSpace(p.TaskID) == "":
		return invalid("parent.taskId", "is required; give that agent's id for the parent")
	}
	return cmp.Or(checkText("parent.taskId", p.TaskID, maxIdentifier), checkText("parent.tenant", p.Tenant, maxIdentifier))
}

// CheckReason validates a reason that a caller gave.
func CheckReason(reason string) error { return checkText("reason", reason, maxReason) }

func checkText(field, text string, limit int) error {
	if len(text) > limit {
		return invalid(field, "is %d bytes long; the most is %d", len(text), limit)
	}
	if !utf8.ValidString(text) {
		return invalid(field, "is not valid UTF-8")
	}
	return nil
}

func checkHeader(field, value string) error {
	if strings.ContainsFunc(value, func(c rune) bool { return c < ' ' || c > '~' }) {
		return invalid(field, "may hold only printable ASCII, as it is sent in an HTTP header")
	}
	return checkText(field, value, maxIdentifier)
}

// checkTime catches times such as the epoch, which come from a wrong unit or an unset
// variable.
func checkTime(field string, t time.Time) error {
	if !t.IsZero() && (t.Year() < 2000 || t.Year() > 2200) {
		return invalid(field, "%s is not a plausible time; check its unit", t.Format(time.RFC3339))
	}
	return nil
}
