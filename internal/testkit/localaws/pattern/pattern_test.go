package pattern_test

import (
	"testing"

	"github.com/useby/useby/internal/testkit/localaws/pattern"
)

func TestMatch(t *testing.T) {
	const event = `{"name": "REMOVE", "tags": ["a", {"b": 1}], "image": {"count": {"N": "2"}}}`
	for text, want := range map[string]bool{
		`{"name": ["INSERT", "REMOVE"]}`:                  true,
		`{"name": ["INSERT"]}`:                            false,
		`{"name": ["REMOVE"], "tags": ["c"]}`:             false,
		`{"tags": ["a"]}`:                                 true,
		`{"absent": [null]}`:                              false,
		`{"image": {"count": {"N": [{"exists": true}]}}}`: true,
		`{"image": {"count": {"S": [{"exists": true}]}}}`: false,
		`{"image": {"count": [{"exists": true}]}}`:        false,
		`{"absent": {"count": [{"exists": false}]}}`:      true,
	} {
		p, err := pattern.Parse(text)
		if err != nil {
			t.Fatal(err)
		}
		if got := p.Match([]byte(event)); got != want {
			t.Errorf("%s: got %t, want %t", text, got, want)
		}
	}
}

func TestParseRefusesWhatItCannotMatch(t *testing.T) {
	for _, text := range []string{`{"name": "REMOVE"}`, `{"name": [{"prefix": "RE"}]}`, `{"name": [["a"]]}`, `{`} {
		if _, err := pattern.Parse(text); err == nil {
			t.Errorf("%s was accepted", text)
		}
	}
}
