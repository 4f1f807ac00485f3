package main

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"net/http"
	"strings"
	"unicode/utf8"

	"github.com/aws/aws-lambda-go/events"
)

// responseBuffer is an http.ResponseWriter that keeps the whole response in memory.
type responseBuffer struct {
	status int
	header http.Header
	body   bytes.Buffer
}

func (w *responseBuffer) Header() http.Header { return w.header }

func (w *responseBuffer) WriteHeader(status int) { w.status = cmp.Or(w.status, status) }

func (w *responseBuffer) Write(data []byte) (int, error) {
	w.WriteHeader(http.StatusOK)
	return w.body.Write(data)
}

func (w *responseBuffer) toEvent() events.APIGatewayV2HTTPResponse {
	response := events.APIGatewayV2HTTPResponse{
		StatusCode: cmp.Or(w.status, http.StatusOK),
		Headers:    make(map[string]string, len(w.header)),
		Body:       w.body.String(),
	}
	for name, values := range w.header {
		response.Headers[name] = strings.Join(values, ", ")
	}
	// A JSON string cannot carry invalid UTF-8.
	if !utf8.ValidString(response.Body) {
		response.Body, response.IsBase64Encoded = base64.StdEncoding.EncodeToString(w.body.Bytes()), true
	}
	return response
}
