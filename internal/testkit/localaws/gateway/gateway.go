// Package gateway emulates an HTTP API of API Gateway: it turns requests into events of format
// 2.0, and functions' replies into responses. It checks no signature.
package gateway

import (
	"cmp"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"regexp"
	"strings"
	"sync/atomic"
	"time"
	"unicode/utf8"

	"github.com/aws/aws-lambda-go/events"

	"github.com/useby/useby/internal/testkit/localaws/lambda"
)

// maxBodyBytes is API Gateway's own. Lambda's is lower.
const maxBodyBytes = 10 << 20

// textContentType matches the content types whose bodies are passed on as they are.
var textContentType = regexp.MustCompile(`(?i)^(text/|application/(json|xml|javascript))`)

// Gateway is an http.Handler.
type Gateway struct {
	log    *log.Logger
	routes atomic.Pointer[[]Route]
}

// New returns a gateway that has no routes yet, and logs why a function failed.
func New(output *log.Logger) *Gateway {
	g := &Gateway{log: output}
	g.SetRoutes(nil)
	return g
}

// SetRoutes replaces the routes.
func (g *Gateway) SetRoutes(routes []Route) {
	sorted := mostSpecificFirst(routes)
	g.routes.Store(&sorted)
}

func (g *Gateway) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	for _, route := range *g.routes.Load() {
		parameters, ok := route.match(r.Method, r.URL.Path)
		if !ok {
			continue
		}
		var identity *Identity
		if route.Authorizer != nil {
			var refusal int
			if identity, refusal = route.Authorizer(r); identity == nil {
				writeError(w, refusal)
				return
			}
		}
		err := serve(w, r, route, parameters, identity)
		if errors.Is(err, lambda.ErrTooLarge) || errors.As(err, new(*http.MaxBytesError)) {
			writeError(w, http.StatusRequestEntityTooLarge)
		} else if err != nil {
			g.log.Printf("gateway: %s: %v", route.Key, err)
			writeError(w, http.StatusInternalServerError)
		}
		return
	}
	writeError(w, http.StatusNotFound)
}

// serve has written nothing if it returns an error.
func serve(w http.ResponseWriter, r *http.Request, route Route, parameters map[string]string, identity *Identity) error {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxBodyBytes))
	if err != nil {
		return err
	}
	event := newEvent(r, route, body)
	event.PathParameters, event.RequestContext.Authorizer = parameters, identity
	reply, err := route.Invoke(r.Context(), event)
	if err != nil {
		return err
	}

	body = []byte(reply.Body)
	if reply.IsBase64Encoded {
		if body, err = base64.StdEncoding.DecodeString(reply.Body); err != nil {
			return fmt.Errorf("the reply's body: %w", err)
		}
	}
	for name, value := range reply.Headers {
		w.Header().Set(name, value)
	}
	w.WriteHeader(cmp.Or(reply.StatusCode, http.StatusOK))
	_, _ = w.Write(body) // This fails only if the caller has disconnected.
	return nil
}

func newEvent(r *http.Request, route Route, body []byte) events.APIGatewayV2HTTPRequest {
	now := time.Now().UTC()
	source, _, _ := net.SplitHostPort(r.RemoteAddr)
	event := events.APIGatewayV2HTTPRequest{
		Version:  "2.0",
		RouteKey: route.Key,
		// Despite its name, API Gateway decodes this.
		RawPath:               r.URL.Path,
		RawQueryString:        r.URL.RawQuery,
		QueryStringParameters: flatten(r.URL.Query(), func(name string) string { return name }),
		Headers:               flatten(r.Header, strings.ToLower),
		Body:                  string(body),
		RequestContext: events.APIGatewayV2HTTPRequestContext{
			RouteKey:   route.Key,
			Stage:      "$default",
			RequestID:  rand.Text(),
			DomainName: r.Host,
			Time:       now.Format("02/Jan/2006:15:04:05 -0700"),
			TimeEpoch:  now.UnixMilli(),
			HTTP: events.APIGatewayV2HTTPRequestContextHTTPDescription{
				Method: r.Method, Path: r.URL.Path, Protocol: r.Proto, SourceIP: source, UserAgent: r.UserAgent(),
			},
		},
	}
	event.Headers["host"] = r.Host
	if len(body) > 0 && (!textContentType.MatchString(r.Header.Get("Content-Type")) || !utf8.Valid(body)) {
		event.Body, event.IsBase64Encoded = base64.StdEncoding.EncodeToString(body), true
	}
	return event
}

// flatten joins repeated values with commas, as format 2.0 does.
func flatten(values map[string][]string, rename func(string) string) map[string]string {
	flat := map[string]string{}
	for name, list := range values {
		flat[rename(name)] = strings.Join(list, ",")
	}
	return flat
}

// writeError answers with the body that API Gateway uses for a status.
func writeError(w http.ResponseWriter, status int) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	fmt.Fprintf(w, `{"message":%q}`, http.StatusText(status))
}
