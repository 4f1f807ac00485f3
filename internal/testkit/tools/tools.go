// Package tools finds the checkout, and the programs that `make tools` puts in it.
package tools

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

// Root returns the folder that holds go.mod, at or above the working directory.
func Root() (string, error) {
	dir, err := os.Getwd()
	if err != nil {
		return "", err
	}
	for {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return dir, nil
		}
		parent := filepath.Dir(dir)
		if parent == dir {
			return "", errors.New("no go.mod found: run this inside a checkout of useby")
		}
		dir = parent
	}
}

// Find returns the full path of a program, given its path under .tools.
func Find(name string) (string, error) {
	if os.Getenv("GO_ONLY_TESTS") != "" {
		return "", fmt.Errorf("`make test-quick` cannot use %s: put this test in a file that starts with //go:build !quick", name)
	}
	root, err := Root()
	if err != nil {
		return "", err
	}
	path := filepath.Join(root, ".tools", filepath.FromSlash(name))
	if _, err := os.Stat(path); err != nil {
		return "", fmt.Errorf("%s is not installed: run `make tools` in %s: %w", filepath.Base(name), root, err)
	}
	return path, nil
}
