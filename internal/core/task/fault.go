package task

// FaultKind says how a call to an agent failed.
type FaultKind string

// The kinds of fault.
const (
	// FaultNotFound means that the agent itself said it has no such task.
	FaultNotFound FaultKind = "not-found"
	// FaultErrorReply is any other error from the agent, or a reply that holds no
	// readable state of this task.
	FaultErrorReply FaultKind = "answered"
	// FaultTimeout means that the request was sent and no reply came in time.
	FaultTimeout FaultKind = "hung"
	// FaultUnreachable means that the request did not get to the agent: no card,
	// no connection, a gateway's error, or "try again later".
	FaultUnreachable FaultKind = "unreachable"
	// FaultDenied means that useby's credential was rejected or could not be had.
	FaultDenied FaultKind = "denied"
	// FaultSkipped means that no call was made, to spare an agent in trouble.
	FaultSkipped FaultKind = "put-off"
	// FaultUnconfigured means that no call was made, because the agent has left
	// the configuration.
	FaultUnconfigured FaultKind = "unconfigured"
)

// Fault is a failed call to an agent.
type Fault struct {
	Kind FaultKind
	// Text says what happened in useby's own words. It is stored and shown, so it
	// holds no credential and nothing that the agent wrote.
	Text string
	// Fix says what an operator can do about it, if that is known.
	Fix string
	// NotBefore is the earliest time worth calling again, if that is known.
	NotBefore Time
	// MinGap is the least wait before a cancel that was put off is tried again. Unlike
	// NotBefore, it gives way to the task's next deadline.
	MinGap Duration
	// InDoubt says that the agent may have acted on the request anyway, as when
	// the connection broke after the request was sent. A timeout is always in doubt.
	InDoubt bool
	// Breaker is set if the call was put off, or failed, with the agent's circuit breaker open.
	Breaker *OpenBreaker
}

// OpenBreaker describes an agent's open circuit breaker.
type OpenBreaker struct {
	// Since is when it opened.
	Since Time
	// CancelsOnly says that the agent still answers looks.
	CancelsOnly bool
}

func (f *Fault) Error() string { return f.Text }

// AgentDown reports whether the agent is failing its calls of every kind.
func (f *Fault) AgentDown() bool { return f != nil && f.Breaker != nil && !f.Breaker.CancelsOnly }

// called reports whether useby tried to call the agent at all.
func (f *Fault) called() bool {
	return f == nil || f.Kind != FaultSkipped && f.Kind != FaultUnconfigured
}

// reached reports whether the agent got the request.
func (f *Fault) reached() bool {
	return f == nil || f.Kind == FaultNotFound || f.Kind == FaultErrorReply || f.Kind == FaultTimeout
}

// mayHaveWorked reports whether the agent may have acted on the request, or may still do so.
func (f *Fault) mayHaveWorked() bool { return f == nil || f.InDoubt || f.Kind == FaultTimeout }
