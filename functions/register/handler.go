package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"strings"
	"unicode/utf8"

	"github.com/aws/aws-lambda-go/events"

	"github.com/useby/useby/internal/aws/lambdafn"
	"github.com/useby/useby/internal/httpapi"
)

// Handler answers an HTTP API's events, in payload format 2.0.
type Handler = func(context.Context, events.APIGatewayV2HTTPRequest) (events.APIGatewayV2HTTPResponse, error)

// New returns the handler that passes each event to the routes as a request.
func New(routes http.Handler) Handler {
	return func(ctx context.Context, event events.APIGatewayV2HTTPRequest) (events.APIGatewayV2HTTPResponse, error) {
		ctx, stop := lambdafn.InTime(ctx)
		defer stop()
		req, err := request(ctx, &event)
		if err != nil {
			return events.APIGatewayV2HTTPResponse{}, err
		}
		w := &reply{header: http.Header{}}
		routes.ServeHTTP(w, req)
		return w.event(), nil
	}
}

func request(ctx context.Context, event *events.APIGatewayV2HTTPRequest) (*http.Request, error) {
	if event.RequestContext.HTTP.Method == "" || event.RawPath == "" {
		return nil, errors.New("the event is not from an HTTP API with payload format 2.0: it lacks rawPath or requestContext.http.method")
	}
	body := []byte(event.Body)
	if event.IsBase64Encoded {
		var err error
		if body, err = base64.StdEncoding.DecodeString(event.Body); err != nil {
			return nil, fmt.Errorf("the event says that its body is base64, and it is not: %w", err)
		}
	}
	if name := cmp.Or(caller(event.RequestContext.Authorizer), samCaller()); name != "" {
		ctx = httpapi.WithCaller(ctx, name)
	}
	// Despite its name the path is already decoded, so parsing it would decode it twice.
	target := &url.URL{Path: event.RawPath, RawQuery: event.RawQueryString}
	req := &http.Request{
		Method:        event.RequestContext.HTTP.Method,
		URL:           target,
		RequestURI:    target.RequestURI(),
		Proto:         "HTTP/1.1",
		ProtoMajor:    1,
		ProtoMinor:    1,
		Host:          event.RequestContext.DomainName,
		Header:        make(http.Header, len(event.Headers)),
		Body:          io.NopCloser(bytes.NewReader(body)),
		ContentLength: int64(len(body)),
	}
	for name, value := range event.Headers {
		req.Header.Add(name, value)
	}
	return req.WithContext(ctx), nil
}

// caller returns whom the authorizer let in. Public routes, and SAM, name nobody.
func caller(authorizer *events.APIGatewayV2HTTPRequestContextAuthorizerDescription) string {
	switch {
	case authorizer == nil:
		return ""
	case authorizer.IAM != nil && authorizer.IAM.UserARN != "":
		return authorizer.IAM.UserARN
	case authorizer.JWT != nil:
		return authorizer.JWT.Claims["sub"]
	}
	return ""
}

// samCaller names every caller under SAM, which has no authorizer and sets this variable.
func samCaller() string {
	if os.Getenv("AWS_SAM_LOCAL") == "true" {
		return "local"
	}
	return ""
}

// reply is an http.ResponseWriter that holds the whole response.
type reply struct {
	status int
	header http.Header
	body   bytes.Buffer
}

func (w *reply) Header() http.Header { return w.header }

func (w *reply) WriteHeader(status int) { w.status = cmp.Or(w.status, status) }

func (w *reply) Write(data []byte) (int, error) {
	w.WriteHeader(http.StatusOK)
	return w.body.Write(data)
}

func (w *reply) event() events.APIGatewayV2HTTPResponse {
	response := events.APIGatewayV2HTTPResponse{
		StatusCode: cmp.Or(w.status, http.StatusOK),
		Headers:    make(map[string]string, len(w.header)),
		Body:       w.body.String(),
	}
	for name, values := range w.header {
		response.Headers[name] = strings.Join(values, ", ")
	}
	// A JSON string would spoil any other bytes.
	if !utf8.ValidString(response.Body) {
		response.Body, response.IsBase64Encoded = base64.StdEncoding.EncodeToString(w.body.Bytes()), true
	}
	return response
}
