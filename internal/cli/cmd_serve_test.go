package cli

import "testing"

func TestAFileWithoutItsFlagIsAWrongCommandLine(t *testing.T) {
	for _, command := range []string{"serve", "demo", "init"} {
		execute(t, nil, command, "useby.yaml").want(exitMisused, `unexpected argument "useby.yaml"`)
	}
}
