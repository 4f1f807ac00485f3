package report

import (
	"bytes"
	"regexp"
	"strings"
	"testing"
)

func TestTheBodySuitsAStrictPolicy(t *testing.T) {
	r, page := reportOn(t, "many")
	body, err := r.Body()
	if err != nil || !bytes.Contains(page, []byte(body)) || !strings.Contains(string(body), "Agents and policies") {
		t.Fatalf("the page does not hold the body: %v", err)
	}
	for _, fault := range []string{"<style", "style=", "<script", "<h1", "<main"} {
		if strings.Contains(string(body), fault) {
			t.Errorf("the body holds %q", fault)
		}
	}
}

func TestScopedStylesLeaveThePageAlone(t *testing.T) {
	pageRule := regexp.MustCompile(`(?m):root|@page|@media print|^(html|body|main|h1)\b|--(page|card|ink|soft|rule):`)
	if styles := ScopedStyles(); !strings.HasPrefix(styles, ".report {") || pageRule.MatchString(styles) {
		t.Errorf("found %q in %s", pageRule.FindString(styles), styles)
	}
}
