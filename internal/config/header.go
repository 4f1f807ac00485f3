package config

import (
	"net/textproto"
	"regexp"
	"slices"
	"strings"
)

var (
	headerName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_.-]{0,127}$`)

	// protocolHeader matches the headers that HTTP, gRPC, proxies and A2A itself act on.
	protocolHeader = regexp.MustCompile(`^(host|connection|keep-alive|te|trailer|transfer-encoding|upgrade|expect|range|date|via|forwarded|user-agent|` +
		`x-real-ip|x-original-url|x-rewrite-url|x-(http-)?method(-override)?|accept(-.*)?|(content|if|sec|grpc|proxy|x-forwarded|(x-)?a2a)-.*)$`)
	// credentialHeader matches the headers that usually carry credentials, and SigV4's.
	credentialHeader = regexp.MustCompile(`^x-amz-|(^|-)(authorization|cookie|api-?key|token|secret|password|credentials?)$`)
)

// normalizeHeader maps header names that servers treat as equal to one spelling.
func normalizeHeader(name string) string { return strings.ReplaceAll(strings.ToLower(name), "_", "-") }

// header returns the canonical form of a header name, and rejects the protocol headers.
func (v value) header(example string) string {
	name := v.matching(headerName, "a header's name", example)
	if protocolHeader.MatchString(normalizeHeader(name)) {
		v.fail("%s belongs to the protocol, so useby sets it itself; use a header such as %s", quote(name), example)
		return ""
	}
	return textproto.CanonicalMIMEHeaderKey(name)
}

func readTaskHeaders(v value, auth *Auth) (headers []string) {
	for _, item := range v.list() {
		name := item.header("X-Session-Id")
		if name == "" {
			continue
		}
		switch normalized := normalizeHeader(name); {
		case credentialHeader.MatchString(normalized), auth != nil && normalized == normalizeHeader(auth.Header):
			item.fail(`%s carries a credential, and a task's headers are stored; give credentials under "auth"`, quote(name))
		case !slices.Contains(headers, name):
			headers = append(headers, name)
		}
	}
	return headers
}
