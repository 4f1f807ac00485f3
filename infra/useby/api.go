package useby

import (
	"github.com/aws/aws-cdk-go/awscdk/v2/awsapigatewayv2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsapigatewayv2authorizers"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsapigatewayv2integrations"
	"github.com/aws/jsii-runtime-go"

	"github.com/useby/useby/internal/config"
	"github.com/useby/useby/internal/httpapi"
)

// authenticatedPath is the prefix of the routes that need an authenticated caller.
const authenticatedPath = "/v1/"

// throttle is a route's rate limit, in requests per second, and its burst limit.
type throttle struct{ rate, burst int }

var (
	// authenticatedThrottle is below the account's default quota in every region, which is
	// at least 2,500 and 1,250.
	authenticatedThrottle = throttle{rate: 2000, burst: 1000}
	publicThrottle        = throttle{rate: 10, burst: 20}
	// A throttled push notification only delays the update until the next look.
	pushThrottle = throttle{rate: 100, burst: 200}
)

// accessLogFormat has no header, query or body, so no token can reach the log.
const accessLogFormat = `{"requestId":"$context.requestId","at":"$context.requestTime","ip":"$context.identity.sourceIp",` +
	`"method":"$context.httpMethod","route":"$context.routeKey","status":"$context.status","ms":"$context.responseLatency",` +
	`"iam":"$context.identity.userArn","subject":"$context.authorizer.claims.sub",` +
	`"error":"$context.error.message","integrationError":"$context.integrationErrorMessage"}`

// addAPI adds the HTTP API, whose every route goes to the function.
func (u *Useby) addAPI(f function) {
	// The authorizer is the default, so a route is public only if it says so.
	u.API = awsapigatewayv2.NewHttpApi(u, jsii.String("Api"), &awsapigatewayv2.HttpApiProps{
		ApiName:           &u.names.unique,
		DefaultAuthorizer: authorizer(u.config.AWS.JWT),
	})
	stage := u.API.DefaultStage().Node().DefaultChild().(awsapigatewayv2.CfnStage)
	integration := awsapigatewayv2integrations.NewHttpLambdaIntegration(jsii.String("Register"), f.Function, nil)
	add := func(method awsapigatewayv2.HttpMethod, path string, auth awsapigatewayv2.IHttpRouteAuthorizer) awsapigatewayv2.HttpRoute {
		return (*u.API.AddRoutes(&awsapigatewayv2.AddRoutesOptions{
			Path: &path, Methods: &[]awsapigatewayv2.HttpMethod{method}, Integration: integration, Authorizer: auth,
		}))[0]
	}
	settings := map[string]map[string]int{}
	limit := func(route awsapigatewayv2.HttpRoute, t throttle) {
		cfn := route.Node().DefaultChild().(awsapigatewayv2.CfnRoute)
		// CDK passes these keys through unchanged, so they use CloudFormation's spelling.
		settings[*cfn.RouteKey()] = map[string]int{"ThrottlingRateLimit": t.rate, "ThrottlingBurstLimit": t.burst}
		// API Gateway refuses settings for a route that is not there yet.
		stage.Node().AddDependency(cfn)
	}

	limit(add(awsapigatewayv2.HttpMethod_ANY, authenticatedPath+"{proxy+}", nil), authenticatedThrottle)
	for _, path := range httpapi.PublicPaths() {
		route := add(awsapigatewayv2.HttpMethod_GET, path, awsapigatewayv2.NewHttpNoneAuthorizer())
		limit(route, publicThrottle)
		suppressNag(route, nagSuppression{rule: "APIG4", reason: "The route is public by design. It is throttled, and tells nothing of any task."})
	}
	if u.config.Pushes() {
		route := add(awsapigatewayv2.HttpMethod_POST, httpapi.PushPath+"{id}", awsapigatewayv2.NewHttpNoneAuthorizer())
		suppressNag(route, nagSuppression{rule: "APIG4", reason: "An agent has no identity here. The route is throttled, and the function checks the task's own token."})
	}
	stage.SetRouteSettings(settings)
	// The push route uses the default settings, because it exists only in some
	// configurations. Its own settings would remain after it was removed, and every later
	// update of the stage would fail.
	stage.SetDefaultRouteSettings(&awsapigatewayv2.CfnStage_RouteSettingsProperty{
		ThrottlingRateLimit:  jsii.Number(pushThrottle.rate),
		ThrottlingBurstLimit: jsii.Number(pushThrottle.burst),
	})

	// Log groups under this prefix share one entry in the account's resource policy for
	// vended logs, which has a size limit.
	log := addLogGroup(u.API, jsii.String("/aws/vendedlogs/"+u.names.unique+"/api"))
	stage.SetAccessLogSettings(&awsapigatewayv2.CfnStage_AccessLogSettingsProperty{
		DestinationArn: log.LogGroupArn(),
		Format:         jsii.String(accessLogFormat),
	})
}

func authorizer(jwt *config.JWT) awsapigatewayv2.IHttpRouteAuthorizer {
	if jwt == nil {
		return awsapigatewayv2authorizers.NewHttpIamAuthorizer()
	}
	return awsapigatewayv2authorizers.NewHttpJwtAuthorizer(jsii.String("Jwt"), &jwt.Issuer,
		&awsapigatewayv2authorizers.HttpJwtAuthorizerProps{JwtAudience: jsii.Strings(sortedUnique(jwt.Audience)...)})
}
