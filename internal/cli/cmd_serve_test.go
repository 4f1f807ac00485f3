package cli

import "testing"

func TestAFileWithoutItsFlagIsAUsageError(t *testing.T) {
	for _, command := range []string{"serve", "demo", "init"} {
		execute(t, nil, command, "useby.yaml").want(exitUsage, `unexpected argument "useby.yaml"`)
	}
}
