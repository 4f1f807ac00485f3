package cli

import (
	"os"
	"path/filepath"
	"runtime"
	"testing"
)

func TestInit(t *testing.T) {
	path := filepath.Join(t.TempDir(), "useby.yaml")
	execute(t, nil, "init", "--config", path).want(0, "Wrote "+path)
	execute(t, nil, "check", "--config", path).want(0, "is valid")
	written, _ := os.ReadFile(path)
	if stock, err := os.ReadFile("../../useby.yaml"); err != nil || string(written) != string(stock) {
		t.Errorf("useby init does not write the repository's useby.yaml; copy that to internal/cli/starter.yaml (%v)", err)
	}

	if err := os.WriteFile(path, []byte("mine"), 0o600); err != nil {
		t.Fatal(err)
	}
	execute(t, nil, "init", "--config", path).want(exitFailed, "already exists, and was not changed")
	if kept, _ := os.ReadFile(path); string(kept) != "mine" {
		t.Errorf("the file now holds %q", kept)
	}
	execute(t, nil, "init", "--config", filepath.Join(path, "useby.yaml")).want(exitFailed, "not a directory")
}

func TestVersion(t *testing.T) {
	execute(t, nil, "--version").want(0, "useby version (devel) ("+runtime.Version())
	release = "v1.2.3"
	defer func() { release = "" }()
	execute(t, nil, "--version").want(0, "useby version v1.2.3 (")
}
