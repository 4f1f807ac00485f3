package config

import (
	"net/url"
	"strconv"
	"strings"
)

const exampleURL = "https://agents.example.com"

// url returns v's text if it is a URL that useby can call. Faults never quote it,
// because any part of a URL can be a credential.
func (v value) url() string { return v.urlLike(exampleURL) }

// urlLike is url, with another example in its faults.
func (v value) urlLike(example string) string {
	text, ok := v.scalar(example)
	if !ok {
		return ""
	}
	switch u, err := url.Parse(text); {
	case strings.Contains(text, " "):
		v.fail("holds a space; write it as %%20, or check the indentation of the next line")
	case err != nil, u.Scheme != "http" && u.Scheme != "https", u.Hostname() == "":
		v.fail("is not an http or https address; write it in full, as in %s", example)
	case u.User != nil:
		v.fail("holds a user or password; remove it, since credentials are named as secrets and never written here")
	case strings.Contains(text, "#"):
		v.fail(`holds a "#", and what follows is never sent; remove it, or put a space before a comment`)
	case !validPort(u.Port()):
		v.fail("has a port outside 1 to 65535")
	default:
		return u.Scheme + text[len(u.Scheme):]
	}
	return ""
}

func validPort(port string) bool {
	n, err := strconv.ParseUint(port, 10, 16)
	return port == "" || err == nil && n > 0
}
