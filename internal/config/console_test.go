package config_test

import (
	"strings"
	"testing"

	"github.com/useby/useby/internal/config"
)

func TestTheConsolesAddressAsPeopleTypeIt(t *testing.T) {
	for written, want := range map[string]string{
		"http://127.0.0.1:8088":                   "http://127.0.0.1:8088",
		"http://127.0.0.1:8088/":                  "http://127.0.0.1:8088",
		"http://127.0.0.1:8088/console":           "http://127.0.0.1:8088",
		"HTTP://127.0.0.1:8088/console/":          "http://127.0.0.1:8088",
		"http://127.0.0.1:8088//console # mine":   "http://127.0.0.1:8088",
		"http://[::1]:8088/console":               "http://[::1]:8088",
		"http://console":                          "http://console",
		"http://console/console/":                 "http://console",
		"https://ops.example.com/useby/":          "https://ops.example.com/useby",
		"https://ops.example.com/useby/console/":  "https://ops.example.com/useby",
		"https://ops.example.com/my-console":      "https://ops.example.com/my-console",
		"https://ops.example.com/console/console": "https://ops.example.com/console",
		"https://ops.example.com/a%20b/é":         "https://ops.example.com/a%20b/%C3%A9",
	} {
		if got := parse(t, "console:\n  url: "+written).Console.URL; got != want {
			t.Errorf("%s gave %s, want %s", written, got, want)
		}
	}
}

func TestTheConsoleHasNoAddressByDefault(t *testing.T) {
	if got := parse(t, "console:\nserve: {publicUrl: 'https://useby.example.com'}").Console.URL; got != "" {
		t.Errorf("got %s, which the AWS stack would link to", got)
	}
}

func TestABadConsoleAddressIsExplainedAndNeverRepeated(t *testing.T) {
	for written, want := range map[string]string{
		"http://127.0.0.1:8088/console/#key=hush":        `drop the part from "#"`,
		"127.0.0.1:8088/console/#key=hush":               `drop the part from "#"`,
		"https://a.example/console/?key=hush":            "has a query",
		"https://hush.example/?":                         "has a query",
		"https://me:hush@a.example":                      "holds a user or password",
		"ftp://hush.example":                             "is not an http or https address; write it in full, as in http://127.0.0.1:8088",
		"hush.example:8088":                              "is not an http or https address",
		"https://a.example/console/tasks/hush":           "is one page of the console",
		"http://0.0.0.0:8080/hush":                       "is an address to listen on",
		"http://[::]:8080/hush":                          "is an address to listen on",
		"http://a.example/" + strings.Repeat("hush", 64): "is longer than 256",
	} {
		_, err := config.Parse("useby.yaml", []byte("console:\n  url: "+written))
		if err == nil {
			t.Fatalf("%s was accepted", written)
		}
		if got := err.Error(); !strings.HasPrefix(got, "useby.yaml:2:8: console: url: ") || !strings.Contains(got, want) || strings.Contains(got, "hush") || strings.Contains(got, "\n") {
			t.Errorf("%s gave %q, want one fault that says %q", written, got, want)
		}
	}
}
