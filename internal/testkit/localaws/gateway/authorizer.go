package gateway

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-lambda-go/events"

	"github.com/useby/useby/internal/testkit/localaws/iam"
)

// Identity is what an authorizer tells the function of a caller.
type Identity = events.APIGatewayV2HTTPRequestContextAuthorizerDescription

// Authorizer returns who a request comes from, or else the status that refuses it.
type Authorizer func(*http.Request) (*Identity, int)

type signerKey struct{}

// SignedBy returns a handler whose requests all count as signed by the identity with
// this ARN, or as unsigned if it is empty.
func SignedBy(arn string, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		next.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), signerKey{}, arn)))
	})
}

// IAM is the authorizer that admits whoever [SignedBy] names.
func IAM(r *http.Request) (*Identity, int) {
	arn, _ := r.Context().Value(signerKey{}).(string)
	if arn == "" {
		return nil, http.StatusForbidden
	}
	return &Identity{IAM: &events.APIGatewayV2HTTPRequestContextAuthorizerIAMDescription{UserARN: arn}}, 0
}

// JWT returns the authorizer that admits an unexpired token for this issuer and any of the
// audience. It does not verify the token's signature.
func JWT(issuer string, audience []string) Authorizer {
	return func(r *http.Request) (*Identity, int) {
		var claims struct {
			Iss, Sub string
			Aud      iam.List
			ClientID string `json:"client_id"`
			Exp      int64
		}
		parts := strings.Split(r.Header.Get("Authorization"), ".")
		if len(parts) != 3 {
			return nil, http.StatusUnauthorized
		}
		if text, err := base64.RawURLEncoding.DecodeString(parts[1]); err != nil || json.Unmarshal(text, &claims) != nil {
			return nil, http.StatusUnauthorized
		}
		if claims.Aud == nil {
			claims.Aud = iam.List{claims.ClientID}
		}
		forAudience := slices.ContainsFunc(claims.Aud, func(name string) bool { return slices.Contains(audience, name) })
		if !forAudience || claims.Iss != issuer || claims.Exp <= time.Now().Unix() {
			return nil, http.StatusUnauthorized
		}
		return &Identity{JWT: &events.APIGatewayV2HTTPRequestContextAuthorizerJWTDescription{
			Claims: map[string]string{"iss": claims.Iss, "sub": claims.Sub},
		}}, 0
	}
}

// Token returns a token with these claims, which are JSON, and no real signature.
func Token(claims string) string {
	encode := base64.RawURLEncoding.EncodeToString
	return encode([]byte(`{"alg":"RS256"}`)) + "." + encode([]byte(claims)) + "." + encode([]byte("unsigned"))
}
