package config

import (
	"net/netip"
	"net/url"
	"regexp"
	"strings"
)

const (
	exampleConsoleURL = "http://127.0.0.1:8088"
	// maxConsoleURL keeps a digest short. It repeats the address for each example.
	maxConsoleURL = 256
)

// consolePage matches the path of one page of the console, as copied from a browser.
var consolePage = regexp.MustCompile(`/console/(tasks|agents|policies|report)(/|$)`)

func readConsole(s section) Console { return Console{URL: readConsoleURL(s.get("url"))} }

// readConsoleURL returns the address that "/console/" follows. Faults never quote it,
// because the address that useby console prints holds a key.
func readConsoleURL(v value) string {
	text, ok := v.scalar(exampleConsoleURL)
	if !ok {
		return ""
	}
	if strings.Contains(text, "#") {
		v.fail(`holds a "#"; drop the part from "#" on, as in %s, since it may be a key and everyone who gets a message would see it`, exampleConsoleURL)
		return ""
	}
	address := v.urlLike(exampleConsoleURL)
	u, err := url.Parse(address)
	if address == "" || err != nil {
		return ""
	}
	switch host, _ := netip.ParseAddr(u.Hostname()); {
	case strings.Contains(address, "?"):
		v.fail(`has a query; drop the part from "?" on, as in %s`, exampleConsoleURL)
	case consolePage.MatchString(u.Path):
		v.fail(`is one page of the console; drop the part after "/console"`)
	case host.IsUnspecified():
		v.fail("is an address to listen on; write the one that a reader's browser opens, as in %s", exampleConsoleURL)
	case len(address) > maxConsoleURL:
		v.fail("is longer than %d characters; use a shorter address", maxConsoleURL)
	default:
		// Only the path is trimmed, since a host may be named console.
		path := strings.TrimSuffix(strings.TrimRight(u.EscapedPath(), "/"), "/console")
		return u.Scheme + "://" + u.Host + strings.TrimRight(path, "/")
	}
	return ""
}
