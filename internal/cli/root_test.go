package cli

import (
	"os"
	"regexp"
	"testing"
)

func TestTheManualListsEveryCommand(t *testing.T) {
	manual, err := os.ReadFile("../../docs/reference/cli.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, cmd := range rootCommand(&stdio{out: &styledWriter{}, err: &styledWriter{}}).Commands() {
		if !regexp.MustCompile("(?m)^\\| [^|]*`" + cmd.Name() + "`").Match(manual) {
			t.Errorf("the table in docs/reference/cli.md lacks %s", cmd.Name())
		}
	}
}
