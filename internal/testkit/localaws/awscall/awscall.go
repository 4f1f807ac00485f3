// Package awscall reads a request that the AWS SDK sent: which operation it is, and
// which permissions it needs.
package awscall

import (
	"bytes"
	"fmt"
	"html"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strings"
)

// Call is one request to an AWS service.
type Call struct {
	// Name is the service's signing name and the operation, as in "dynamodb:PutItem". For S3
	// operations that the functions do not use, it has the method and URL instead.
	Name string
	Body []byte
	// Function is the name or ARN of the function that a lambda:Invoke is for.
	Function string

	// form holds the parameters of a service that takes no JSON.
	form url.Values
	path string
}

var (
	signedFor  = regexp.MustCompile(`/([^/]+)/aws4_request`)
	invokePath = regexp.MustCompile(`^/2015-03-31/functions/(.+)/invocations$`)
)

// Read reads a request, and leaves its body to be read again.
func Read(r *http.Request) (Call, error) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return Call{}, err
	}
	r.Body = io.NopCloser(bytes.NewReader(body))

	c, service := Call{Body: body, path: r.URL.Path}, "unsigned"
	if match := signedFor.FindStringSubmatch(r.Header.Get("Authorization")); match != nil {
		service = match[1]
	}
	_, operation, _ := strings.Cut(r.Header.Get("X-Amz-Target"), ".")
	invocation := invokePath.FindStringSubmatch(r.URL.Path)
	switch {
	case operation != "":
	case service == "lambda" && invocation != nil:
		operation, c.Function = "Invoke", invocation[1]
	case service != "s3":
		c.form, _ = url.ParseQuery(string(body)) // Without an action, it is refused.
		operation = c.form.Get("Action")
	default:
		operation = s3Operation(r)
	}
	c.Name = service + ":" + operation
	return c, nil
}

// Parameter returns a parameter of a call to a service that takes no JSON.
func (c Call) Parameter(name string) string { return c.form.Get(name) }

// Deny answers the call with its service's error for a missing permission.
func (c Call) Deny(w http.ResponseWriter, why string) {
	if strings.HasPrefix(c.Name, "s3:") || c.form != nil {
		c.Fail(w, http.StatusForbidden, "AccessDenied", why)
	} else {
		c.Fail(w, http.StatusBadRequest, "AccessDeniedException", why)
	}
}

// Fail answers the call with an error, in its service's format.
func (c Call) Fail(w http.ResponseWriter, status int, code, message string) {
	inXML := fmt.Sprintf("<Error><Code>%s</Code><Message>%s</Message></Error>", code, html.EscapeString(message))
	w.WriteHeader(status)
	switch {
	case strings.HasPrefix(c.Name, "s3:"):
		fmt.Fprint(w, inXML)
	case c.form != nil:
		fmt.Fprint(w, "<ErrorResponse>"+inXML+"</ErrorResponse>")
	default:
		fmt.Fprintf(w, `{"__type": %q, "message": %q}`, code, message)
	}
}
