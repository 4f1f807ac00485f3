package task

// The label of the made-up task that a smoke test registers.
const (
	SmokeLabel = "useby"
	SmokeValue = "smoke"
)

// Smoke reports whether the task is a smoke test's, which must page nobody even if
// the test is killed before it can release it.
func (r *Record) Smoke() bool { return r.Terms.Durable && r.Labels[SmokeLabel] == SmokeValue }
