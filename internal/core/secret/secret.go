// Package secret looks up the values of the secrets that useby.yaml names.
package secret

import (
	"context"
	"fmt"
	"os"
	"strings"
)

// Source holds secrets by name.
type Source interface {
	// Secret returns the value of a reference, which is NAME or NAME#KEY. The value is never
	// empty and has no space around it. An error says how to supply the secret, and is safe
	// to store and show.
	Secret(ctx context.Context, ref string) (string, error)
}

// Env reads each secret from the environment variable that EnvVar names.
type Env struct{}

// Secret implements Source.
func (Env) Secret(_ context.Context, ref string) (string, error) { return Lookup(ref, ReadEnv) }

// ReadEnv returns the whole text of the named secret's environment variable.
func ReadEnv(name string) (string, error) {
	text := strings.TrimSpace(os.Getenv(EnvVar(name)))
	if text == "" {
		return "", fmt.Errorf("secret %q is not set: put its value in the environment variable %s", name, EnvVar(name))
	}
	return text, nil
}

// EnvVar returns the environment variable that holds the named secret: for
// "helpdesk-token", USEBY_SECRET_HELPDESK_TOKEN.
func EnvVar(name string) string {
	return "USEBY_SECRET_" + strings.Map(func(r rune) rune {
		switch {
		case 'a' <= r && r <= 'z':
			return r - 'a' + 'A'
		case 'A' <= r && r <= 'Z', '0' <= r && r <= '9':
			return r
		}
		return '_'
	}, name)
}
