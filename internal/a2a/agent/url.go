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

// redact formats u without its user and query, which may hold a secret.
func redact(u *url.URL) string { return u.Scheme + "://" + u.Host + u.EscapedPath() }

// withPath returns u with another path, which is already escaped. Unlike url.JoinPath it
// does not clean the path, so an escaped ARN or task id stays intact.
func withPath(u *url.URL, escaped string) *url.URL {
	changed := *u
	// This cannot fail: net/url or escapeSegment escaped the path.
	changed.Path, _ = url.PathUnescape(escaped)
	changed.RawPath = escaped
	return &changed
}

// joinPath appends an escaped path to u, and keeps u's query.
func joinPath(u *url.URL, escaped string) *url.URL {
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

// escapeSegment escapes text to be one segment of a path. url.PathEscape would leave the
// colon that starts a REST verb.
func escapeSegment(text string) string { return strings.ReplaceAll(url.QueryEscape(text), "+", "%20") }

// isDotSegment reports whether text is "." or "..", which servers resolve even if escaped.
func isDotSegment(text string) bool { return text == "." || text == ".." }

// pathLike reports whether a server that unescapes before it routes could take text
// for more than one segment.
func pathLike(text string) bool { return strings.ContainsAny(text, `/\;?#%`) }
