package cli

import (
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestTheDemoEndsWithItsReport(t *testing.T) {
	t.Chdir(t.TempDir())
	const dir = "my data #1"
	story, _, _ := strings.Cut(execute(t, nil, "demo", "--data", dir).want(0, "in a browser", "useby demo --console").out, "To explore")
	words := strings.Fields(story)
	address, err := url.Parse(words[len(words)-1])
	if err != nil || address.Scheme != "file" || !filepath.IsAbs(address.Path) {
		t.Fatalf("the demo ends with %v: %v", address, err)
	}
	page, err := os.ReadFile(address.Path)
	if err != nil {
		t.Fatal(err)
	}
	for _, phrase := range []string{"<dt>Tasks<dd><b>3</b>", "limit 5s"} {
		if !strings.Contains(string(page), phrase) {
			t.Errorf("the page lacks %q", phrase)
		}
	}
	execute(t, nil, "demo", "--data", dir).want(exitUsage, dir+" is not empty")
}

func TestTheDemoListensOnlyForTheConsole(t *testing.T) {
	execute(t, nil, "demo", "--listen", "127.0.0.1:0").want(exitUsage, "add --console")
}
