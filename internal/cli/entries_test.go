package cli

import (
	"fmt"
	"os"
	"strings"
	"testing"
)

func TestFormsOfARegistrationFile(t *testing.T) {
	objects := strings.NewReplacer("A", `{"agent": "q", "taskId": "a"}`, "B", `{"agent": "q", "taskId": "b"}`)
	for file, want := range map[string]string{
		"A\nB\n":                            "[a at f:1, b at f:2]",
		"\n A\u00a0\r\n\r\n\ufeffB\r\n\x1a": "[a at f:2, b at f:4]",
		"[A,B]":                             "[a at f:1: item 1, b at f:1: item 2]",
		"[\r\n  A,\r\n  B\r\n]\r\n":         "[a at f:2: item 1, b at f:3: item 2]",
		"[A]\n[B]":                          "[a at f:1: item 1, b at f:2: item 1]",
		"{\n  \"taskId\": \"a\"\n}\nB":      "[a at f:1, b at f:4]",
		"[ ]":                               "[]",

		"":                                       "f is empty",
		"\ufeff \r\n":                            "f is empty",
		"A,\nB":                                  "f:1: there is a trailing comma",
		"[A,B],":                                 "f:1: there is a trailing comma",
		"[\nA,\nB,\n]":                           "f:3: item 2: there is a trailing comma",
		"A\n{\"taskId\": \"é\",}":                "f:2: there is a trailing comma at line 2, column 15",
		"[{\n\"taskId\": \"a\",\n}]":             "f:1: item 1: there is a trailing comma at line 2, column 14",
		`{"referenceTaskIds": ["a", ]}`:          "f:1: there is a trailing comma at line 1, column 26",
		"[A B]":                                  "f:1: item 1: a comma or the closing ] must follow",
		"[A,,B]":                                 "f:1: item 2: each registration must be one JSON object",
		`["a", "b"]`:                             "f:1: item 1: each registration must be one JSON object",
		`[A, {"tll": "1h"}]`:                     "f:1: item 2: tll: unknown field",
		"// May\r\nA":                            `but this starts with "// May"`,
		"[A,B":                                   "the file ends before the array's closing ]",
		"[A,":                                    "the file ends before the array's closing ]",
		"A\n{\"taskId\": ":                       "f:2: the file ends inside this JSON object",
		"{\"taskId\": \"a\"\nB":                  "f:1: this is not one JSON object: invalid character '{' after object key:value pair, at line 2, column 1",
		"{\"parent\": {\"taskId\": \"\ufffd\"}}": "f:1: the line is not UTF-8",
		"A B":                                    "f:1: each line must be one JSON object",
		"[\nA,\n{\"taskId\": \"\xe9\"}\n]":       "f:3: the line is not UTF-8",
	} {
		entries, err := readEntries("f", strings.NewReader(objects.Replace(file)))
		var found []string
		for _, e := range entries {
			found = append(found, e.registration.TaskID+" at "+e.location)
		}
		got := "[" + strings.Join(found, ", ") + "]"
		if err != nil {
			got = fmt.Sprint(err)
		}
		if !strings.Contains(got, want) || (err == nil) != strings.HasPrefix(want, "[") {
			t.Errorf("%q: got %s, want %s", file, got, want)
		}
	}
}

func TestRegisteringAnArray(t *testing.T) {
	f := newFixture(t, "4h")
	const file = `[{"agent": "quotes", "taskId": "1", "labels": {"customer": "acme", "region": null}}, {"agent": "quots", "taskId": "2"}]`
	f.runWith(piping(strings.NewReader(file)), "register", "--file", "-").
		want(exitFailed, `standard input:1: item 2: agent: unknown agent "quots"`, "Registered 1 task.")
	if shown := f.run("show", "--agent", "quotes", "--task-id", "1").want(0, "customer=acme").out; strings.Contains(shown, "region") {
		t.Errorf("the null label was kept:\n%s", shown)
	}
	f.run("register", "--file", "-", "--json").want(0, "standard input is empty", `"results": []`)
	f.run("register", "--file", os.DevNull).want(exitFailed, "is empty")
}
