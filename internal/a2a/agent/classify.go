package agent

import (
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"time"

	"github.com/useby/useby/internal/a2a/reply"
	"github.com/useby/useby/internal/config"
	"github.com/useby/useby/internal/core/task"
)

// longestRetryAfter bounds how long an agent can have every deadline put off at one word.
const longestRetryAfter = 5 * time.Minute

// judge returns the body of a reply that tells of success, or else the failure.
func (a *agent) judge(req *request, res *response) (body []byte, failed *failure) {
	said := fmt.Sprintf("HTTP %d", res.status)
	switch {
	case res.status == http.StatusUnauthorized || res.status == http.StatusForbidden:
		failed = a.denied(said)
	case busy(res.status):
		failed = a.tryLater(said, a.retryAfter(res.header.Get("Retry-After")))
		failed.throttled = res.status == http.StatusTooManyRequests
		// A proxy that lost patience with the agent had passed the call on.
		failed.inDoubt = res.status >= http.StatusBadGateway && res.status != http.StatusServiceUnavailable
	case req.grpc && res.status == http.StatusOK:
		return a.judgeGRPC(res)
	default:
		if answer := reply.JSONError(res.status, res.body); answer != "" {
			failed = a.answered(answer, a.retryAfter(res.header.Get("Retry-After")))
		} else if res.status/100 == 2 {
			return res.body, nil
		} else {
			failed = unexplained(res.status, said)
		}
	}
	failed.status = res.status
	return nil, failed
}

// busy reports whether a status says "not now", or comes from a proxy that could not
// get an answer. Those from 520 are Cloudflare's.
func busy(status int) bool {
	switch status {
	case http.StatusProxyAuthRequired, http.StatusRequestTimeout, http.StatusTooManyRequests,
		http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		return true
	}
	return 520 <= status && status <= 530
}

// unexplained judges a status that came with no A2A error.
func unexplained(status int, said string) *failure {
	f := &failure{kind: task.FaultErrorReply, health: up, text: "the agent answered " + said, fix: "look at the agent's own logs"}
	if status < http.StatusBadRequest || status == http.StatusNotFound || status == http.StatusMethodNotAllowed ||
		status == http.StatusGone || status == http.StatusMisdirectedRequest {
		f.kind, f.moved = task.FaultUnreachable, true
		f.text = said + " came from a proxy or web server, not from an A2A agent"
		f.fix = "check that the endpoint's path and binding are the agent's, and set endpoint if its card is wrong"
	}
	return f
}

// answered judges an error that the agent named. wait is how long it asked useby to rest.
func (a *agent) answered(answer reply.Error, wait time.Duration) *failure {
	f := &failure{kind: task.FaultErrorReply, health: up, text: "the agent answered " + string(answer), fix: "look at the agent's own logs"}
	switch answer {
	case reply.Unauthenticated, reply.Unauthorized:
		f = a.denied(string(answer))
	case reply.TaskNotFound:
		f.kind = task.FaultNotFound
	case reply.Busy, reply.Throttled:
		f = a.tryLater(string(answer), wait)
		f.throttled = answer == reply.Throttled
	case reply.ExtensionSupportRequired:
		f.moved, f.fix = true, `list the extensions that it requires under "extensions", or have its card mark them required`
	case reply.ContextIDRequired:
		f.fix = "register each task with its contextId"
	case reply.MethodNotFound, reply.VersionNotSupported, reply.InvalidRequest:
		f.moved, f.fix = true, "the agent may speak another version of A2A than useby was told: mend its card, or set endpoint"
	}
	f.answer = answer
	return f
}

func (a *agent) denied(said string) *failure {
	f := &failure{kind: task.FaultDenied, health: up, text: "the agent rejected useby's credential (" + said + ")"}
	switch {
	case a.Auth == nil:
		f.text, f.fix = "the agent wants a credential ("+said+"), and none is configured", "add auth to the agent's configuration"
	case a.Auth.Type == config.SigV4:
		f.fix = "check auth.service and auth.region, and that the signing role may invoke the agent"
	case a.Auth.Type == config.OAuth2:
		f.fix = "check that the agent trusts this issuer and client, and that auth.scopes are those it needs"
	default:
		f.fix = fmt.Sprintf("check the value of secret %q, and that the agent takes it as %s", a.Auth.Secret, a.Auth.Type)
	}
	return f
}

// tryLater does not count against the agent as a whole, unless it says for how long:
// the trouble may be one task's, and a quick no costs nobody a wait.
func (a *agent) tryLater(said string, wait time.Duration) *failure {
	f := &failure{
		kind: task.FaultUnreachable, health: up,
		text: "the agent is unavailable or busy (" + said + ")",
		fix:  "check that the agent is up behind its proxy; if it limits rates, lower maxConcurrent",
	}
	if wait > 0 {
		f.retryAfter = a.now().Add(min(wait, longestRetryAfter))
	}
	return f
}

// retryAfter reads seconds or a date, and returns zero for anything else.
func (a *agent) retryAfter(header string) time.Duration {
	if seconds, err := strconv.ParseFloat(header, 64); (err == nil || errors.Is(err, strconv.ErrRange)) && seconds > 0 {
		return time.Duration(min(seconds, longestRetryAfter.Seconds()) * float64(time.Second))
	}
	if date, err := http.ParseTime(header); err == nil {
		return date.Sub(a.now())
	}
	return 0
}

// lacks reports whether a failure on this route means that the agent does not have
// the optional call that was made. The route is nil if none was found.
func (r *route) lacks(failed *failure) bool {
	switch {
	case r == nil:
		return false
	case failed.answer != "":
		return failed.answer == reply.UnsupportedOperation || failed.answer == reply.MethodNotFound
	case r.binding == config.REST && r.version == config.Version03 && failed.status == http.StatusNotFound:
		// Servers of 0.3 leave out the paths that they have no use for.
		return true
	}
	return failed.status == http.StatusNotImplemented || r.binding == config.REST && failed.status == http.StatusMethodNotAllowed
}
