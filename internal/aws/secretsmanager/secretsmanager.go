// Package secretsmanager reads secrets from AWS Secrets Manager.
package secretsmanager

import (
	"context"
	"errors"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/aws"
	sm "github.com/aws/aws-sdk-go-v2/service/secretsmanager"
	"github.com/aws/smithy-go"

	"github.com/useby/useby/internal/core/secret"
)

// Source is a secret.Source. A name is a secret's name or its ARN.
type Source struct {
	// Holding one method instead of the client keeps the client's other operations out of
	// any binary that links text/template. The linker then keeps every exported method of
	// any type that reflection can reach.
	getSecretValue func(context.Context, *sm.GetSecretValueInput, ...func(*sm.Options)) (*sm.GetSecretValueOutput, error)
}

// New returns a source that reads with the given configuration.
func New(cfg aws.Config) *Source {
	return &Source{getSecretValue: sm.NewFromConfig(cfg).GetSecretValue}
}

// Secret implements secret.Source, with the current version of the secret.
func (s *Source) Secret(ctx context.Context, ref string) (string, error) {
	return secret.Lookup(ref, func(name string) (string, error) {
		out, err := s.getSecretValue(ctx, &sm.GetSecretValueInput{SecretId: &name})
		if err != nil {
			return "", describeError(name, err)
		}
		return aws.ToString(out.SecretString) + string(out.SecretBinary), nil
	})
}

// describeError returns an error that is short and the same on every call, because it is
// stored on tasks.
func describeError(name string, err error) error {
	var apiErr smithy.APIError
	if !errors.As(err, &apiErr) {
		return fmt.Errorf("secret %q could not be read: Secrets Manager was not reached; check the network and useby's AWS credentials", name)
	}
	switch apiErr.ErrorCode() {
	case "ResourceNotFoundException":
		return fmt.Errorf("secret %q is not in Secrets Manager: create it in this account and region", name)
	case "AccessDeniedException", "DecryptionFailure":
		return fmt.Errorf("secret %q may not be read: allow useby's role secretsmanager:GetSecretValue on it, and kms:Decrypt on its key", name)
	}
	return fmt.Errorf("secret %q could not be read: Secrets Manager answered %s", name, apiErr.ErrorCode())
}
