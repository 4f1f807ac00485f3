package localaws

import (
	"context"
	"fmt"

	"github.com/aws/aws-lambda-go/events"

	"github.com/useby/useby/internal/testkit/localaws/gateway"
	"github.com/useby/useby/internal/testkit/localaws/lambda"
	"github.com/useby/useby/internal/testkit/localaws/meter"
)

// routeProperties is an AWS::ApiGatewayV2::Route.
type routeProperties struct {
	RouteKey          string
	AuthorizationType string
	AuthorizerID      string
	// Target is "integrations/" and an integration's id.
	Target string
}

func (d *deployer) route(ctx context.Context, _ string, p routeProperties) (gateway.Route, error) {
	route := gateway.Route{Key: p.RouteKey}
	switch p.AuthorizationType {
	case "AWS_IAM":
		route.Authorizer = gateway.IAM
	case "JWT":
		authorizer, err := properties[struct {
			JwtConfiguration struct {
				Issuer   string
				Audience []string
			}
		}](ctx, d, p.AuthorizerID)
		if err != nil {
			return route, err
		}
		route.Authorizer = gateway.JWT(authorizer.JwtConfiguration.Issuer, authorizer.JwtConfiguration.Audience)
	case "NONE", "":
	default:
		return route, fmt.Errorf("the local AWS emulation does not support %s authorisation", p.AuthorizationType)
	}
	integration, err := properties[struct{ IntegrationURI, PayloadFormatVersion string }](ctx, d, lastPart(p.Target))
	if err != nil {
		return route, err
	}
	if integration.PayloadFormatVersion != "2.0" {
		return route, fmt.Errorf("the local AWS emulation sends payload format 2.0, not %q", integration.PayloadFormatVersion)
	}
	f, err := d.function(integration.IntegrationURI)
	route.Invoke = func(ctx context.Context, event events.APIGatewayV2HTTPRequest) (events.APIGatewayV2HTTPResponse, error) {
		d.meter.Add(func(c *meter.Counts) { c.APIRequests++ })
		return lambda.Invoke[events.APIGatewayV2HTTPResponse](ctx, f.Function, event)
	}
	return route, err
}
