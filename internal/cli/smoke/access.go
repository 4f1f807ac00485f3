package smoke

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"github.com/useby/useby/internal/humanize"
	"github.com/useby/useby/shared/api"
)

const readAPILog = "read the register function's log, or that of useby serve"

func (r *run) access(ctx context.Context) Check {
	if err := r.API.Health(ctx); err != nil {
		return failed(Access, err.Error(), "check that this is the stack's ApiUrl, and that the deploy finished; if so, "+readAPILog)
	}
	agents, err := r.API.Agents(ctx)
	if err != nil {
		return failed(Access, err.Error(), fixForCall(err))
	}
	if len(agents) == 0 {
		return failed(Access, "you may use none of the agents", "add yourself to an agent's callers in useby.yaml, or sign in as one of them")
	}
	var names []string
	for _, agent := range agents {
		names = append(names, agent.Name)
	}
	chosen := slices.Index(names, r.Agent)
	if chosen < 0 && r.Agent != "" {
		return failed(Access, fmt.Sprintf("there is no agent %q that you may use", r.Agent), humanize.Hint(r.Agent, names))
	}
	r.agent = agents[max(chosen, 0)]
	if r.policies, err = r.API.Policies(ctx); err != nil {
		return failed(Access, err.Error(), fixForCall(err))
	}

	found := "you may use " + humanize.Count(len(agents), "agent")
	if r.CallAnonymously == nil {
		return passed(Access, "%s", found)
	}
	switch status, err := r.CallAnonymously(ctx); {
	case err != nil:
		return failed(Access, "a call with no credential got no answer: "+err.Error(), "run this again")
	case status != http.StatusUnauthorized && status != http.StatusForbidden:
		return failed(Access, fmt.Sprintf("a call with no credential got %d, not 401 or 403", status),
			"anyone may be able to cancel tasks: check the authorizer of the route /v1, and any proxy before it")
	}
	return passed(Access, "%s, and a call with no credential is refused", found)
}

// fixForCall says what to do about a call that failed, though the API is up.
func fixForCall(err error) string {
	if _, answered := errors.AsType[*api.Problem](err); errors.Is(err, api.ErrDenied) || !answered && !errors.Is(err, api.ErrUnavailable) {
		return "use AWS credentials that allow execute-api:Invoke on this API, or set USEBY_TOKEN if it takes tokens"
	}
	return readAPILog
}
