package reply

import (
	"net/http"
	"path"
	"regexp"
	"strconv"
	"strings"

	"github.com/useby/useby/internal/a2a/loose"
)

// Error is the name of an error that an agent answered with. The names are a closed
// set, so they can be stored where the agent's own words cannot. Empty means none.
type Error string

// The errors of A2A and JSON-RPC.
const (
	TaskNotFound             Error = "TaskNotFound"
	TaskNotCancelable        Error = "TaskNotCancelable"
	PushNotSupported         Error = "PushNotificationNotSupported"
	UnsupportedOperation     Error = "UnsupportedOperation"
	ExtensionSupportRequired Error = "ExtensionSupportRequired"
	VersionNotSupported      Error = "VersionNotSupported"
	InvalidRequest           Error = "InvalidRequest"
	MethodNotFound           Error = "MethodNotFound"
	InvalidParams            Error = "InvalidParams"
	InternalError            Error = "InternalError"
	Unauthenticated          Error = "Unauthenticated"
	Unauthorized             Error = "Unauthorized"
	// Busy and Throttled are Bedrock AgentCore's ways of saying "try again".
	Busy      Error = "Busy"
	Throttled Error = "Throttled"
	// ContextIDRequired is a complaint of a missing contextId, which A2A does not ask for.
	ContextIDRequired Error = "that it needs a contextId"
	// Other is a JSON-RPC or gRPC error that is none of those.
	Other Error = "an error that A2A does not define"
)

var byCode = map[int]Error{
	-32001: TaskNotFound, -32002: TaskNotCancelable, -32003: PushNotSupported, -32004: UnsupportedOperation,
	-32008: ExtensionSupportRequired, -32009: VersionNotSupported,
	-32600: InvalidRequest, -32601: MethodNotFound, -32602: InvalidParams, -32603: InternalError,
	-31401: Unauthenticated, -31403: Unauthorized,
	-32053: Throttled, -32054: Busy,
}

// ErrorNamed reads a reason such as TASK_NOT_FOUND or TaskNotFoundError.
func ErrorNamed(reason string) Error {
	reason = strings.TrimSuffix(letters(reason), "error")
	for _, known := range byCode {
		if reason == strings.TrimSuffix(letters(string(known)), "error") {
			return known
		}
	}
	return ""
}

// The patterns for a missing task are anchored, because a router's "Route GET:/tasks/1
// not found" has all the same words. Without a 404 to vouch for it, the message must
// not fit "Task store not found" either, so an id is known by its digit or its quotes.
var (
	noSuchTask       = regexp.MustCompile(`(?i)^(task\b.*\b(not found|does not exist)|(no such|unknown) task\b)`)
	surelyNoSuchTask = regexp.MustCompile(`(?i)^task( with id \S+| \S*[\d"']\S*)? (not found|does not exist)($|[.:]| for | with )`)
	noContextID      = regexp.MustCompile(`(?i)(missing|required).*\bcontext_?id\b|\bcontext_?id\b.*(missing|required)`)
)

// Clarify returns what an error really is, where its code is a general one and its
// message says more. The error is empty for an HTTP status that came with no code.
func (e Error) Clarify(message string) Error {
	switch {
	case e != "" && e != InternalError && e != InvalidParams && e != InvalidRequest && e != Other:
		return e
	case surelyNoSuchTask.MatchString(message):
		return TaskNotFound
	case noContextID.MatchString(message):
		return ContextIDRequired
	}
	return e
}

// JSONError returns the error that a reply of JSON-RPC or REST holds. A body that
// any web server or proxy might have sent holds none, whatever its status.
func JSONError(status int, body []byte) Error {
	v := loose.Parse(body)
	e := v.Get("error")
	succeeded := status < http.StatusMultipleChoices
	if succeeded && (e.Empty() || v.Get("result") != nil || v.Get("status").IsObject()) {
		return ""
	}
	if !e.IsObject() {
		// JS 0.3 over REST, and RFC 9457, put the error's fields at the top.
		e = v
	}

	known := coded(e)
	for _, key := range []string{"message", "detail", "error"} {
		message := e.Get(key).Text()
		if known == "" && status == http.StatusNotFound && noSuchTask.MatchString(message) {
			return TaskNotFound
		}
		known = known.Clarify(message)
	}
	if known == "" && succeeded {
		return Other
	}
	return known
}

// coded returns the error that an error object names by code, reason or type, if any.
func coded(e loose.Value) Error {
	code, _ := strconv.Atoi(e.Get("code").Text())
	if known := byCode[code]; known != "" {
		return known
	}
	for detail := range e.Get("details", "data").Items() {
		if known := ErrorNamed(detail.Get("reason").Text()); known != "" {
			return known
		}
	}
	return ErrorNamed(path.Base(e.Get("type").Text()))
}
