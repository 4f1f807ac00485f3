package client

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	"github.com/aws/aws-sdk-go-v2/config"
)

var gatewayHost = regexp.MustCompile(`^[a-z0-9-]+\.execute-api\.([a-z0-9-]+)\.(?:vpce\.)?amazonaws\.com(?:\.cn)?\.?$`)

// signer signs requests for API Gateway.
type signer struct {
	credentials aws.CredentialsProvider
	region      string
	v4          *v4.Signer
}

// newSigner returns nil if requests to the host go unsigned.
func newSigner(ctx context.Context, host string, options Options) (*signer, error) {
	s := &signer{credentials: options.Credentials, region: options.Region, v4: v4.NewSigner()}
	if parts := gatewayHost.FindStringSubmatch(strings.ToLower(host)); parts != nil {
		s.region = cmp.Or(s.region, parts[1])
	}
	if s.region == "" && !options.SigV4 {
		return nil, nil
	}
	if s.credentials == nil || s.region == "" {
		defaults, err := config.LoadDefaultConfig(ctx, config.WithDefaultRegion(s.region))
		if err != nil {
			return nil, fmt.Errorf("reading the AWS configuration: %w", err)
		}
		s.region = cmp.Or(s.region, defaults.Region)
		if s.credentials == nil {
			s.credentials = defaults.Credentials
		}
	}
	if s.region == "" {
		return nil, errors.New("signing needs the API's region; name it, or set AWS_REGION")
	}
	return s, nil
}

func (s *signer) sign(request *http.Request, body []byte) error {
	ctx := request.Context()
	credentials, err := s.credentials.Retrieve(ctx)
	if err != nil {
		return fmt.Errorf("no AWS credentials to sign with; set AWS_PROFILE or log in again (%w)", err)
	}
	sum := sha256.Sum256(body)
	return s.v4.SignHTTP(ctx, credentials, request, hex.EncodeToString(sum[:]), "execute-api", s.region, time.Now())
}
