package agent

import (
	"cmp"
	"net"
	"net/url"
	"strings"
)

var defaultPorts = map[string]string{"http": "80", "https": "443"}

func port(u *url.URL) string { return cmp.Or(u.Port(), defaultPorts[u.Scheme]) }

func sameOrigin(a, b *url.URL) bool {
	origin := func(u *url.URL) string { return u.Scheme + net.JoinHostPort(strings.ToLower(u.Hostname()), port(u)) }
	return origin(a) == origin(b)
}

// display spells u without the parts that may hold a secret.
func display(u *url.URL) string { return u.Scheme + "://" + u.Host + u.EscapedPath() }

// withPath returns u with another path, given as it is to go on the wire. Unlike
// url.JoinPath it cleans nothing, and so keeps an escaped ARN or task id whole.
func withPath(u *url.URL, escaped string) *url.URL {
	changed := *u
	// Every path here was escaped by net/url or by segment, and unescapes.
	changed.Path, _ = url.PathUnescape(escaped)
	changed.RawPath = escaped
	return &changed
}

// under returns the address at an escaped path below u, with u's query.
func under(u *url.URL, escaped string) *url.URL {
	return withPath(u, strings.TrimRight(u.EscapedPath(), "/")+escaped)
}

// addQuery adds to u's query the parameters of another that u does not have.
func addQuery(u *url.URL, query string) {
	have := u.Query()
	more, _ := url.ParseQuery(query)
	for name := range have {
		more.Del(name)
	}
	if u.RawQuery != "" && len(more) > 0 {
		u.RawQuery += "&"
	}
	u.RawQuery += more.Encode()
}

// segment escapes text to be one segment of a path. url.PathEscape would leave the
// colon that starts a REST verb.
func segment(text string) string { return strings.ReplaceAll(url.QueryEscape(text), "+", "%20") }

// dots reports whether a segment means "here" or "up", which no escaping can stop.
func dots(text string) bool { return text == "." || text == ".." }

// pathLike reports whether a server that unescapes before it routes could take text
// for more than one segment.
func pathLike(text string) bool { return strings.ContainsAny(text, `/\;?#%`) }
