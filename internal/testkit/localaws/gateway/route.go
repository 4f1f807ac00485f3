package gateway

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/aws/aws-lambda-go/events"
)

// Route is one of an API's routes.
type Route struct {
	// Key is a method or ANY, and a path, as in "ANY /v1/{proxy+}".
	Key string
	// Authorizer is nil on a public route.
	Authorizer Authorizer
	// Invoke runs the route's function.
	Invoke func(context.Context, events.APIGatewayV2HTTPRequest) (events.APIGatewayV2HTTPResponse, error)
}

// match returns the path's parameters, if the request is for this route.
func (r Route) match(method, path string) (parameters map[string]string, ok bool) {
	wantMethod, wantPath, _ := strings.Cut(r.Key, " ")
	if wantMethod != "ANY" && wantMethod != method {
		return nil, false
	}
	parameters = map[string]string{}
	want, got := strings.Split(wantPath, "/"), strings.Split(path, "/")
	for i, segment := range want {
		if i == len(got) {
			return nil, false
		}
		switch name := strings.Trim(segment, "{+}"); {
		case strings.HasSuffix(segment, "+}"):
			parameters[name] = strings.Join(got[i:], "/")
			return parameters, true
		case strings.HasPrefix(segment, "{"):
			parameters[name] = got[i]
		case segment != got[i]:
			return nil, false
		}
	}
	return parameters, len(want) == len(got)
}

// mostSpecificFirst returns routes in the order that API Gateway tries them.
func mostSpecificFirst(routes []Route) []Route {
	return slices.SortedStableFunc(slices.Values(routes), func(a, b Route) int {
		more := func(text string) int { return strings.Count(a.Key, text) - strings.Count(b.Key, text) }
		return cmp.Or(more("+}"), -more("/"), more("{"), more("ANY "))
	})
}
