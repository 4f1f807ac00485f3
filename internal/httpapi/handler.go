package httpapi

import (
	"cmp"
	"log/slog"
	"net/http"
	"reflect"

	"github.com/useby/useby/internal/core/control"
)

// route describes one operation, for both the server and the OpenAPI document.
type route struct {
	method, path         string
	operationID, summary string
	// statuses lists the replies that are particular to this route. The first is the default.
	statuses []int
	// public routes need no authenticated caller, and ignore unknown query parameters.
	public bool
	// indent pretty-prints the reply, for a route that people open in a browser.
	indent bool

	// withHandler sets the rest.
	query, body, reply reflect.Type
	serve              func(http.ResponseWriter, *request) error
}

// request is an HTTP request and its handler's dependencies.
type request struct {
	*http.Request
	// control acts as the request's caller, and so sees only that caller's agents.
	control *control.Control
	log     *slog.Logger
}

// handler serves a route. Query and Body are structs with json tags. A status of
// zero means the route's default. An error becomes a reply in problemFor.
type handler[Query, Body, Reply any] = func(*request, Query, Body) (status int, reply Reply, err error)

// none is the type of a query, a body or a reply that a route does not have.
type none struct{}

// withHandler completes a route. The handler's types decide how the request is
// decoded, and give the route's schemas in the OpenAPI document.
func withHandler[Query, Body, Reply any](rt route, handle handler[Query, Body, Reply]) route {
	rt.query, rt.body, rt.reply = reflect.TypeFor[Query](), reflect.TypeFor[Body](), reflect.TypeFor[Reply]()
	rt.serve = func(w http.ResponseWriter, r *request) error {
		var query Query
		if err := DecodeQuery(r.URL.RawQuery, &query); err != nil && !rt.public {
			return err
		}
		var body Body
		// Without fields, the body is either ignored or read by the handler.
		if rt.body.NumField() > 0 {
			if err := decodeBody(r.Request, &body); err != nil {
				return err
			}
		}
		status, reply, err := handle(r, query, body)
		if err != nil {
			return err
		}
		writeJSON(w, "application/json", cmp.Or(status, rt.statuses[0]), reply, rt.indent)
		return nil
	}
	return rt
}

// defaultStatus turns a result into a handler's, with the route's default status.
func defaultStatus[Reply any](reply Reply, err error) (int, Reply, error) { return 0, reply, err }
