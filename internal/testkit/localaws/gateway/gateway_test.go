package gateway_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/aws/aws-lambda-go/events"

	"github.com/useby/useby/internal/testkit/localaws/gateway"
)

func echo(_ context.Context, e events.APIGatewayV2HTTPRequest) (events.APIGatewayV2HTTPResponse, error) {
	if e.Body == "fail" {
		return events.APIGatewayV2HTTPResponse{}, errors.New("failed")
	}
	caller := "nobody"
	if identity := e.RequestContext.Authorizer; identity != nil && identity.IAM != nil {
		caller = identity.IAM.UserARN
	} else if identity != nil {
		caller = identity.JWT.Claims["sub"]
	}
	body := fmt.Sprintf("%s %v from %s: %s", e.RouteKey, e.PathParameters, caller, e.Body)
	return events.APIGatewayV2HTTPResponse{StatusCode: 201, Body: body}, nil
}

func TestGateway(t *testing.T) {
	g := gateway.New(log.New(t.Output(), "", 0))
	g.SetRoutes([]gateway.Route{
		{Key: "ANY /v1/{proxy+}", Authorizer: gateway.IAM, Invoke: echo},
		{Key: "POST /v1/push/{id}", Invoke: echo},
		{Key: "GET /healthz", Invoke: echo},
	})
	for _, c := range []struct{ method, path, contentType, body, want string }{
		{"POST", "/v1/tasks/a%2Fb", "application/json", "{}", "201 ANY /v1/{proxy+} map[proxy:tasks/a/b] from me: {}"},
		{"POST", "/v1/push/7", "application/octet-stream", "{}", "201 POST /v1/push/{id} map[id:7] from nobody: e30="},
		{"GET", "/v1/push/7", "", "", "201 ANY /v1/{proxy+} map[proxy:push/7] from me: "},
		{"GET", "/healthz", "", "", "201 GET /healthz map[] from nobody: "},
		{"POST", "/healthz", "", "", `404 {"message":"Not Found"}`},
		{"GET", "/healthz/more", "", "", `404 {"message":"Not Found"}`},
		{"GET", "/v1", "", "", `404 {"message":"Not Found"}`},
		{"POST", "/v1/tasks", "text/plain", "fail", `500 {"message":"Internal Server Error"}`},
		{"POST", "/v1/tasks", "text/plain", strings.Repeat(" ", 10<<20+1), `413 {"message":"Request Entity Too Large"}`},
	} {
		request := httptest.NewRequest(c.method, c.path, strings.NewReader(c.body))
		request.Header.Set("Content-Type", c.contentType)
		response := httptest.NewRecorder()
		gateway.SignedBy("me", g).ServeHTTP(response, request)
		if got := fmt.Sprint(response.Code, " ", response.Body); got != c.want {
			t.Errorf("%s %s: got %q, want %q", c.method, c.path, got, c.want)
		}
	}
}

func TestAuthorizers(t *testing.T) {
	g := gateway.New(log.New(t.Output(), "", 0))
	g.SetRoutes([]gateway.Route{
		{Key: "GET /iam", Authorizer: gateway.IAM, Invoke: echo},
		{Key: "GET /jwt", Authorizer: gateway.JWT("https://id", []string{"useby"}), Invoke: echo},
	})
	const admitted, refused = "201 GET /jwt map[] from ann: ", `401 {"message":"Unauthorized"}`
	for _, c := range []struct{ path, claims, want string }{
		{"/iam", "", `403 {"message":"Forbidden"}`},
		{"/jwt", "", refused},
		{"/jwt", `"iss": "https://id", "aud": "useby", "exp": 9999999999`, admitted},
		{"/jwt", `"iss": "https://id", "aud": ["other", "useby"], "exp": 9999999999`, admitted},
		{"/jwt", `"iss": "https://id", "client_id": "useby", "exp": 9999999999`, admitted},
		{"/jwt", `"iss": "https://id", "aud": "other", "client_id": "useby", "exp": 9999999999`, refused},
		{"/jwt", `"iss": "https://other", "aud": "useby", "exp": 9999999999`, refused},
		{"/jwt", `"iss": "https://id", "aud": "useby", "exp": 1`, refused},
	} {
		request, response := httptest.NewRequest(http.MethodGet, c.path, nil), httptest.NewRecorder()
		if c.claims != "" {
			request.Header.Set("Authorization", "Bearer "+gateway.Token(`{"sub": "ann", `+c.claims+`}`))
		}
		gateway.SignedBy("", g).ServeHTTP(response, request)
		if got := fmt.Sprint(response.Code, " ", response.Body); got != c.want {
			t.Errorf("%s with %s: got %q, want %q", c.path, c.claims, got, c.want)
		}
	}
}
