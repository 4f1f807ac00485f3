package auth

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"github.com/aws/smithy-go"

	"github.com/useby/useby/internal/config"
	"github.com/useby/useby/internal/core/refresh"
)

var errNoAWS = errors.New("there are no AWS credentials to sign with: give useby a role, a profile or access keys")

// sigv4 signs requests as useby's own AWS identity, or as a role that it assumes.
type sigv4 struct {
	settings *config.Auth
	from     Sources
	loaded   atomic.Pointer[identity]
	renewals throttle
}

type identity struct {
	region string
	keys   func(context.Context) (aws.Credentials, error)
	// role caches the keys of an assumed role, and is otherwise nil.
	role *refresh.Value[aws.Credentials]
}

func (s *sigv4) Apply(ctx context.Context, req *http.Request, body []byte) (string, error) {
	id, err := s.identity(ctx)
	if err != nil {
		return "", err
	}
	keys, err := id.keys(ctx)
	if err != nil {
		return "", s.explain(err)
	}
	sum := sha256.Sum256(body)
	payload := hex.EncodeToString(sum[:])
	if s.settings.Service == "vpc-lattice-svcs" {
		// Lattice refuses a signed payload.
		payload = "UNSIGNED-PAYLOAD"
	}
	req.Header.Set("X-Amz-Content-Sha256", payload)
	if err := v4.NewSigner().SignHTTP(ctx, keys, req, payload, s.settings.Service, id.region, s.from.Now()); err != nil {
		return "", errors.New("the request could not be signed with SigV4")
	}
	return keys.AccessKeyID, nil
}

func (s *sigv4) Renew(ctx context.Context, used string) bool {
	id := s.loaded.Load()
	keys, err := id.keys(ctx)
	if err == nil && keys.AccessKeyID == used && id.role != nil {
		s.renewals.do(s.from.Now(), id.role.Expire)
		keys, err = id.keys(ctx)
	}
	return err == nil && keys.AccessKeyID != used
}

func (s *sigv4) identity(ctx context.Context) (*identity, error) {
	if id := s.loaded.Load(); id != nil {
		return id, nil
	}
	cfg, err := s.from.AWS(ctx)
	if err != nil || cfg.Credentials == nil {
		return nil, errNoAWS
	}
	id := &identity{region: cmp.Or(s.settings.Region, cfg.Region), keys: cfg.Credentials.Retrieve}
	if id.region == "" {
		return nil, errors.New("there is no region to sign for: set auth.region")
	}
	if s.settings.RoleARN != "" {
		cfg.Region = cmp.Or(cfg.Region, id.region)
		id.role = s.assumedRole(cfg)
		id.keys = id.role.Get
	}
	// Concurrent callers all use the first identity stored, so they share one cache.
	s.loaded.CompareAndSwap(nil, id)
	return s.loaded.Load(), nil
}

// assumedRole does not use the SDK's cache, which shares a request that hangs or was frozen
// with every later caller.
func (s *sigv4) assumedRole(cfg aws.Config) *refresh.Value[aws.Credentials] {
	role := stscreds.NewAssumeRoleProvider(sts.NewFromConfig(cfg), s.settings.RoleARN,
		func(o *stscreds.AssumeRoleOptions) { o.RoleSessionName = "useby" })
	assume := func(ctx context.Context, began time.Time) refresh.Result[aws.Credentials] {
		keys, err := role.Retrieve(ctx)
		if err != nil {
			return refused[aws.Credentials](err, s.from.Now())
		}
		return issued(keys, began, keys.Expires.Sub(began))
	}
	return &refresh.Value[aws.Credentials]{Fetch: assume, Timeout: tokenTimeout, Now: s.from.Now}
}

func (s *sigv4) explain(err error) error {
	var refusal smithy.APIError
	switch {
	case s.settings.RoleARN == "":
		return errNoAWS
	case errors.As(err, &refusal):
		return fmt.Errorf("STS answered %s for role %s: its trust policy must let useby's role assume it", refusal.ErrorCode(), s.settings.RoleARN)
	}
	return fmt.Errorf("role %s could not be assumed: check useby's own AWS credentials, and that it can reach STS", s.settings.RoleARN)
}
