package agent

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"syscall"
	"time"

	"github.com/useby/useby/internal/a2a/reply"
	"github.com/useby/useby/internal/core/task"
)

// failure is a failed call, with more about it than the rules need. Its words are
// useby's own: the errors of the SDK and of net/http quote replies and whole URLs.
type failure struct {
	kind task.FaultKind
	// text says what happened, and fix what an operator can do about it.
	text, fix string
	// status and answer are what the agent said, where it did.
	status int
	answer reply.Error

	health health
	// about is the task that the failure may be peculiar to.
	about      string
	retryAfter time.Time
	// throttled says that the agent limits how often it may be called.
	throttled bool
	// inDoubt says that the agent may have carried out the call all the same.
	inDoubt bool
	// wantsHistory says that a look succeeded, but must be made again to see the history.
	wantsHistory bool
	// moved says that the agent may no longer be what its card described.
	moved bool
}

// health is what a call shows about the agent as a whole.
type health int

const (
	unclear health = iota
	up
	down
)

func (f *failure) fault() *task.Fault {
	if f == nil {
		return nil
	}
	return &task.Fault{Kind: f.kind, Text: f.text, Fix: f.fix, NotBefore: notBefore(f.retryAfter), InDoubt: f.inDoubt}
}

// unsendable is a call that useby itself declines to make.
func unsendable(why string) *failure {
	return &failure{kind: task.FaultUnreachable, text: "not sent, because " + why}
}

func timedOut(timeout time.Duration) *failure {
	return &failure{
		kind: task.FaultTimeout, health: down,
		text: fmt.Sprintf("the agent did not answer within %s", task.DurationOf(timeout)),
		fix:  "look at the agent's own logs, or raise its timeout",
	}
}

func unreadable(what string) *failure {
	return &failure{
		kind: task.FaultErrorReply, health: up, moved: true, inDoubt: true,
		text: "the agent's reply " + what,
		fix:  "check that the endpoint, binding and version are the agent's, and set endpoint if its card is wrong",
	}
}

// disconnected explains an error of the network. sent says that the request may have gone.
func disconnected(target *url.URL, err error, sent bool) *failure {
	f := &failure{
		kind: task.FaultUnreachable, health: down, moved: true, inDoubt: sent,
		fix: "check the address, and that the agent is running and can be reached from where useby runs",
	}
	var (
		dns     *net.DNSError
		op      *net.OpError
		timeout net.Error
	)
	switch {
	case errors.As(err, &dns):
		f.text = "the name " + target.Hostname() + " could not be resolved"
	case errors.Is(err, syscall.ECONNREFUSED):
		f.text = target.Host + " refused the connection"
	case errors.As(err, new(*tls.CertificateVerificationError)):
		f.text = "the TLS certificate of " + target.Host + " is not trusted"
		f.fix = "renew the certificate, use the name that it is for, or put its authority in the file that SSL_CERT_FILE names"
	case errors.As(err, new(tls.RecordHeaderError)), errors.Is(err, http.ErrSchemeMismatch):
		f.text, f.fix = target.Host+" does not speak TLS", "use http in its address, or the port that does"
	case errors.As(err, &timeout) && timeout.Timeout():
		f.text = "no connection to " + target.Host + " was made in time"
	case errors.As(err, &op) && op.Op == "dial":
		f.text = "no connection to " + target.Host + " could be made"
	default:
		f.text = "the connection to " + target.Host + " broke before a whole reply came"
	}
	return f
}
