package main

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
)

type route struct{ RouteKey, AuthorizationType, AuthorizerID string }

type throttle struct{ ThrottlingRateLimit, ThrottlingBurstLimit int }

type stage struct {
	DefaultRouteSettings throttle
	RouteSettings        map[string]throttle
	AccessLogSettings    struct{ DestinationArn, Format string }
}

func stageOf(t *testing.T, s *stack) stage {
	return propertiesByID[stage](t, s, "AWS::ApiGatewayV2::Stage")["ApiDefaultStage"]
}

// The public routes are listed here, so that none can be added by accident.
func TestEveryRouteHasItsAuthorizerAndThrottle(t *testing.T) {
	public := []string{"GET /healthz NONE {10 20}", "GET /openapi.json NONE {10 20}", "GET /.well-known/useby.json NONE {10 20}"}
	for s, want := range map[*stack][]string{
		plain: {"ANY /v1/{proxy+} AWS_IAM {2000 1000}"},
		full:  {"ANY /v1/{proxy+} JWT ApiJwt {2000 1000}", "POST /v1/push/{id} NONE {100 200}"},
	} {
		var got []string
		for _, r := range propertiesByID[route](t, s, "AWS::ApiGatewayV2::Route") {
			limit, hasOwn := stageOf(t, s).RouteSettings[r.RouteKey]
			if !hasOwn {
				limit = stageOf(t, s).DefaultRouteSettings
			}
			got = append(got, fmt.Sprint(strings.TrimSpace(r.RouteKey+" "+r.AuthorizationType+" "+r.AuthorizerID), " ", limit))
		}
		equal(t, s.name, got, append(want, public...))
	}
}

func TestTheJWTAuthorizerTakesTheConfiguredTokens(t *testing.T) {
	got := decode[map[string]json.RawMessage](t, resource(t, "ApiJwt").Properties)
	equal(t, "authorizer", []string{string(got["JwtConfiguration"]), string(got["IdentitySource"])},
		[]string{`{"Audience":["useby"],"Issuer":"https://id.example.com"}`, `["$request.header.Authorization"]`})
}

// API Gateway rejects a stage with settings for a route that does not exist, whether it is
// not yet created or already deleted.
func TestTheStageNamesOnlyRoutesThatAreAlwaysThere(t *testing.T) {
	waitsFor := dependencies(t, full, "ApiDefaultStage")
	var always []string
	for id, r := range propertiesByID[route](t, plain, "AWS::ApiGatewayV2::Route") {
		if slices.Contains(waitsFor, id) {
			always = append(always, r.RouteKey)
		}
	}
	for key := range stageOf(t, full).RouteSettings {
		if !slices.Contains(always, key) {
			t.Errorf("%s has settings, but is not in every stack before its stage", key)
		}
	}
}

func TestTheAccessLogIsJSONWithTheRequestsID(t *testing.T) {
	log := stageOf(t, plain).AccessLogSettings
	var fields map[string]string
	if err := json.Unmarshal([]byte(log.Format), &fields); err != nil || fields["requestId"] != "$context.requestId" || log.DestinationArn != "ApiLog.Arn" {
		t.Errorf("got %+v, %v", log, err)
	}
}
