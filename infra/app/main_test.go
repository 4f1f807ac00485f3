package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/jsii-runtime-go"
	"github.com/cdklabs/cdk-nag-go/cdknag/v2"

	"github.com/useby/useby/internal/config"
	"github.com/useby/useby/internal/testkit/localaws/template"
)

const templateFile = "useby.template.json"

var outdir string

func TestMain(m *testing.M) {
	var err error
	if outdir, err = os.MkdirTemp("", "useby-cdk.out-"); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	defer os.RemoveAll(outdir)
	defer jsii.Close()
	m.Run()
}

// newApp returns an app that compiles no function. The tests in infra/useby cover
// compiling.
func newApp(dir string, settings map[string]any) awscdk.App {
	settings["aws:cdk:bundling-stacks"] = []string{}
	return awscdk.NewApp(&awscdk.AppProps{Outdir: &dir, Context: &settings})
}

// stack is a configuration in testdata, synthesised once for all the tests.
type stack struct {
	name string
	once func() (*template.Template, error)
}

// plain has one agent and nothing optional; full has jwt, vpc, email, push, secrets and webhooks.
var plain, full = newStack("plain"), newStack("full")

func newStack(name string) *stack {
	s := &stack{name: name}
	s.once = sync.OnceValues(func() (*template.Template, error) {
		app := newApp(filepath.Join(outdir, name), map[string]any{"config": "testdata/" + name + ".yaml"})
		awscdk.Aspects_Of(app).Add(cdknag.NewAwsSolutionsChecks(&cdknag.NagPackProps{
			ReportFormats: &[]cdknag.NagReportFormat{cdknag.NagReportFormat_JSON},
		}), nil)
		if err := synthesise(app); err != nil {
			return nil, err
		}
		return template.Read(filepath.Join(outdir, name, templateFile))
	})
	return s
}

func (s *stack) template(t *testing.T) *template.Template {
	t.Helper()
	got, err := s.once()
	if err != nil {
		t.Fatal(err)
	}
	return got
}

// file returns the path of something that the synthesis wrote.
func (s *stack) file(t *testing.T, name string) string {
	t.Helper()
	s.template(t)
	return filepath.Join(outdir, s.name, name)
}

func TestBadConfigurationStopsSynthesis(t *testing.T) {
	misspelt := filepath.Join(t.TempDir(), "useby.yaml")
	if err := os.WriteFile(misspelt, []byte("agnets: {}\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, file := range []string{misspelt, "absent.yaml"} {
		_, want := config.Load(file)
		got := synthesise(newApp(t.TempDir(), map[string]any{"config": file}))
		if got == nil || got.Error() != want.Error() {
			t.Errorf("got %v, want %v", got, want)
		}
	}
}

func TestBadStackNameIsRefused(t *testing.T) {
	for _, name := range []any{"", "use by", "1st", true} {
		err := synthesise(newApp(t.TempDir(), map[string]any{"config": "testdata/plain.yaml", "stackName": name}))
		if err == nil || !strings.Contains(err.Error(), "stackName") {
			t.Errorf("%v: got %v, want an error that names the setting", name, err)
		}
	}
}
