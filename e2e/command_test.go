package e2e_test

import (
	"bytes"
	"errors"
	"os/exec"
	"regexp"
	"testing"

	"github.com/useby/useby/internal/testkit/localaws/moto"
)

// useby runs the command against the scene's API, and returns what it printed.
func (s *scene) useby(args ...string) string {
	s.Helper()
	return command(s.T, s.runtime.URL(), args...)
}

// operator runs the command with credentials for the rig's AWS.
func (s *scene) operator(args ...string) string {
	s.Helper()
	return commandWith(s.T, s.credentials(), args...)
}

// operatorFails runs a command on the rig that must exit with 1, and returns all that it printed.
func (s *scene) operatorFails(args ...string) string {
	s.Helper()
	out, err := prepare(s.T, s.credentials(), args).CombinedOutput()
	if exit, ok := errors.AsType[*exec.ExitError](err); !ok || exit.ExitCode() != 1 {
		s.Fatalf("useby %q gave %v:\n%s", args, err, out)
	}
	return string(out)
}

func (s *scene) credentials() []string {
	return []string{
		"AWS_ENDPOINT_URL=" + *s.aws().AWS().BaseEndpoint, "AWS_REGION=" + moto.Region,
		"AWS_ACCESS_KEY_ID=" + moto.AccessKey, "AWS_SECRET_ACCESS_KEY=" + moto.SecretKey,
	}
}

// prepare returns the command, in an empty folder and with none of this process's environment.
func prepare(t *testing.T, env, args []string) *exec.Cmd {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), must(binary()).in(t), args...)
	cmd.Dir, cmd.Env = t.TempDir(), append([]string{"AWS_EC2_METADATA_DISABLED=true"}, env...)
	return cmd
}

func command(t *testing.T, apiURL string, args ...string) string {
	t.Helper()
	return commandWith(t, []string{"USEBY_API=" + apiURL}, args...)
}

func commandWith(t *testing.T, env []string, args ...string) string {
	t.Helper()
	var stderr bytes.Buffer
	cmd := prepare(t, env, args)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("useby %q: %v\n%s%s", args, err, out, &stderr)
	}
	return string(out)
}

func TestDemo(t *testing.T) {
	t.Parallel()
	out := command(t, "", "demo", "--data", "data")
	for _, line := range []string{
		`prompt +closed +finished`,
		`stuck +closed +expired`,
		`stubborn +cancel-refused`,
		`(?m)^  stuck +expired +canceled +false +\d+ +0 +\d+$`,
		`(?m)^  stubborn +finished +completed +true `,
	} {
		if !regexp.MustCompile(line).MatchString(out) {
			t.Errorf("the demo printed nothing like %s:\n%s", line, out)
		}
	}
}
