package reply

import (
	"net/http"
	"path"
	"regexp"
	"strconv"
	"strings"

	"github.com/useby/useby/internal/a2a/loose"
)

// Error names an error that an agent returned. The names are a fixed set, so they are safe
// to store, unlike the agent's own text. Empty means no error.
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
	// ContextIDRequired means that the agent demands a contextId, which A2A does not require.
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
	reason = strings.TrimSuffix(normalize(reason), "error")
	for _, known := range byCode {
		if reason == strings.TrimSuffix(normalize(string(known)), "error") {
			return known
		}
	}
	return ""
}

// These patterns are anchored, because a router's "Route GET:/tasks/1 not found" has the
// same words. strictNoSuchTask is for messages that come without a 404. It must not match
// "Task store not found", so it requires an id to contain a digit or a quote.
var (
	noSuchTask       = regexp.MustCompile(`(?i)^(task\b.*\b(not found|does not exist)|(no such|unknown) task\b)`)
	strictNoSuchTask = regexp.MustCompile(`(?i)^task( with id \S+| \S*[\d"']\S*)? (not found|does not exist)($|[.:]| for | with )`)
	noContextID      = regexp.MustCompile(`(?i)(missing|required).*\bcontext_?id\b|\bcontext_?id\b.*(missing|required)`)
)

// Refine returns a more specific error if e is generic and the message identifies one. e
// is empty for an HTTP status that came with no code.
func (e Error) Refine(message string) Error {
	switch {
	case e != "" && e != InternalError && e != InvalidParams && e != InvalidRequest && e != Other:
		return e
	case strictNoSuchTask.MatchString(message):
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

	known := errorFromFields(e)
	for _, key := range []string{"message", "detail", "error"} {
		message := e.Get(key).Text()
		if known == "" && status == http.StatusNotFound && noSuchTask.MatchString(message) {
			return TaskNotFound
		}
		known = known.Refine(message)
	}
	if known == "" && succeeded {
		return Other
	}
	return known
}

// errorFromFields returns the error that an error object names by code, reason or type, if any.
func errorFromFields(e loose.Value) Error {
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
