package main

import (
	"strings"
	"testing"
)

func TestLicences(t *testing.T) {
	t.Chdir("../..")
	all, err := licences("linux", "amd64")
	if text := string(all); err != nil || strings.Count(text, "== github.com/spf13/cobra: ") != 1 || !strings.Contains(text, "Apache License") || strings.Contains(text, "aws-cdk-go") {
		t.Errorf("got %v, and %d bytes without cobra's licence once, or with CDK's", err, len(all))
	}
}
