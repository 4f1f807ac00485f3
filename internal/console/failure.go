package console

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/useby/useby/internal/humanize"
	"github.com/useby/useby/shared/api"
)

func invalid(format string, args ...any) error {
	return &api.Problem{Status: http.StatusUnprocessableEntity, Detail: fmt.Sprintf(format, args...)}
}

// needsSignIn reports whether signing in could mend an error. It cannot when the console has
// credentials of its own, and the API refuses those.
func (r *request) needsSignIn(err error) bool {
	problem, _ := errors.AsType[*api.Problem](err)
	return errors.Is(err, errSignedOut) || r.console.LaunchKey == "" && problem != nil && problem.Status == http.StatusUnauthorized
}

// refusal returns the status of an error that says what was wrong with the request, or else zero.
func refusal(err error) int {
	if problem, ok := errors.AsType[*api.Problem](err); ok && !errors.Is(err, api.ErrUnavailable) && problem.Status > http.StatusUnauthorized {
		return problem.Status
	}
	return 0
}

// fail answers with the sign-in form, with a refusal, or with a line of text if useby did not
// answer. After that last one, the script keeps what it is showing.
func (r *request) fail(err error) {
	switch status := refusal(err); {
	case r.needsSignIn(err):
		r.askToSignIn(r.sessionKey() != "", "")
	case status != 0:
		r.render(status, "refusal", refused{http.StatusText(status), sentence(err)})
	case errors.Is(err, context.DeadlineExceeded):
		http.Error(r.w, fmt.Sprintf("There was no answer within %s.", callTimeout), http.StatusGatewayTimeout)
	default:
		http.Error(r.w, humanize.Safe(sentence(err)), http.StatusBadGateway)
	}
}

type refused struct{ Title, Detail string }

// sentence ends an error's text with a full stop. It adds no capital, as the text may start with a name.
func sentence(err error) string { return strings.TrimSuffix(err.Error(), ".") + "." }
