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

	"github.com/aws/aws-lambda-go/events"

	"github.com/useby/useby/internal/httpapi"
)

func toHTTPRequest(ctx context.Context, event *events.APIGatewayV2HTTPRequest) (*http.Request, error) {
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
	// RawPath is already decoded, despite its name. url.Parse would decode it again.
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

// caller returns the identity that the authorizer accepted. It is empty on public routes
// and under SAM.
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

// samCaller returns a fixed identity under SAM, which has no authorizer.
func samCaller() string {
	if os.Getenv("AWS_SAM_LOCAL") == "true" {
		return "local"
	}
	return ""
}
