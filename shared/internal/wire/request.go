package wire

import (
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"
)

// wholeHistory is the historyLength that asks a 0.3 agent for every message. Given no
// length, some send none from GetTask, though they send all from a blocking call.
const wholeHistory = "1000000"

// SetExtension puts an extension's JSON in the message's metadata, and declares the
// extension. An empty value removes it from the message.
func (c *Call) SetExtension(uri, value string) {
	key, list := c.message+"metadata."+gjson.Escape(uri), c.message+"extensions"
	listed := gjson.Get(c.body, list).Array()
	var others []string
	for _, entry := range listed {
		if entry.Str != uri {
			others = append(others, entry.Raw)
		}
	}
	if value == "" {
		if without, err := sjson.Delete(c.body, key); err == nil {
			c.body = without
		}
		if len(others) < len(listed) {
			c.body = set(c.body, list, array(others))
		}
		return
	}
	c.body = set(set(c.body, key, value), list, array(append(others, quote(uri))))

	header := "A2A-Extensions"
	if c.v03 {
		header = "X-" + header
	}
	// Some servers read only one line of a header.
	if declared := c.Header.Values(header); !strings.Contains(strings.Join(declared, ","), uri) {
		c.Header.Set(header, strings.Join(append(slices.Clone(declared), uri), ","))
	}
}

// RemoveFromExtension removes a field of an extension's object from the message, and the
// extension too if it has no other.
func (c *Call) RemoveFromExtension(uri, name string) {
	path := c.message + "metadata." + gjson.Escape(uri)
	if c.message == "" || !gjson.Get(c.body, path+"."+name).Exists() {
		return
	}
	if len(gjson.Get(c.body, path).Map()) == 1 {
		c.SetExtension(uri, "")
	} else if without, err := sjson.Delete(c.body, path+"."+name); err == nil {
		c.body = without
	}
}

// Request returns the call as the sender made it, but for any extension that was set.
func (c *Call) Request() *http.Request {
	r := c.request(c.verb, c.url, c.body)
	if c.Streams() {
		uncompressed(r)
	}
	return r
}

// uncompressed keeps a stream from being compressed, which can hold back the task's id until the end.
func uncompressed(r *http.Request) { r.Header.Set("Accept-Encoding", "identity") }

// AsStream returns a blocking call as a request for a stream.
func (c *Call) AsStream() (r *http.Request) {
	if c.rpc {
		r = c.request(c.verb, c.url, set(c.body, "method", c.rpcName(Stream)))
	} else {
		r = c.request(c.verb, c.restURL("/message:stream"), c.body)
	}
	r.Header.Set("Accept", "text/event-stream")
	uncompressed(r)
	return r
}

var streamRoute = regexp.MustCompile(`(/message(?::|%3[Aa]))stream`)

// RestoreRedirect points a redirect of that stream back at the blocking route, since the
// sender will follow it.
func RestoreRedirect(header http.Header) {
	if location := header.Get("Location"); location != "" {
		header.Set("Location", streamRoute.ReplaceAllString(location, "${1}send"))
	}
}

// WithoutWaiting returns a blocking call as one that the agent answers at once.
func (c *Call) WithoutWaiting() *http.Request {
	path := c.params + "configuration"
	configuration := gjson.Get(c.body, path)
	name, value := "blocking", "false"
	if !c.v03 {
		if name, value = "returnImmediately", "true"; configuration.Get("return_immediately").Exists() {
			name = "return_immediately"
		}
	}
	body := c.body
	if c.v03 && !configuration.IsObject() {
		// Older agents require this field of any configuration.
		body = set(body, path, `{"acceptedOutputModes":[]}`)
	}
	return c.request(c.verb, c.url, set(body, path+"."+name, value))
}

// GetTask returns a request for a task, with the call's credentials. It asks for the whole
// history unless the sender wants none, because fasta2a deletes what it leaves out.
func (c *Call) GetTask(id string) (r *http.Request) {
	length := ""
	if n, given := c.historyLength(); given && n == 0 {
		length = "0"
	} else if c.v03 {
		length = wholeHistory
	}
	if c.rpc {
		body := `{"jsonrpc":"2.0","id":"useby","method":` + c.rpcName(Get) + `,"params":{"id":` + quote(id) + `}}`
		if c.Tenant != "" {
			body = set(body, "params.tenant", quote(c.Tenant))
		}
		if length != "" {
			body = set(body, "params.historyLength", length)
		}
		r = c.request(http.MethodPost, c.url, body)
	} else {
		// url.PathEscape would leave the colon that starts a REST verb.
		u := c.restURL("/tasks/" + strings.ReplaceAll(url.QueryEscape(id), "+", "%20"))
		if length != "" {
			u.RawQuery = strings.TrimPrefix(u.RawQuery+"&historyLength="+length, "&")
		}
		r = c.request(http.MethodGet, u, "")
	}
	return forReading(r)
}

// GetCard returns a request for a path on the call's origin, with the call's credentials.
func (c *Call) GetCard(path string) (*http.Request, error) {
	u, err := url.Parse(c.url.Scheme + "://" + c.url.Host + "/" + strings.TrimPrefix(path, "/"))
	if err != nil {
		return nil, err
	}
	return forReading(c.request(http.MethodGet, u, "")), nil
}

// forReading removes the headers that belong to the sender's message.
func forReading(r *http.Request) *http.Request {
	r.Header.Set("Accept", "application/json")
	r.Header.Del("Idempotency-Key")
	r.Header.Del("Expect")
	if r.Method == http.MethodGet {
		r.Header.Del("Content-Type")
	}
	return r
}

// request starts from nothing, because a copy of the sender's request would be cancelled with it.
func (c *Call) request(verb string, u *url.URL, body string) *http.Request {
	r := &http.Request{Method: verb, URL: u, Host: c.host, Header: c.Header.Clone(), ContentLength: int64(len(body))}
	r.Header.Del("Content-Length")
	if body != "" {
		r.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(strings.NewReader(body)), nil }
		r.Body, _ = r.GetBody()
	}
	return r
}

func (c *Call) restURL(route string) *url.URL {
	u := *c.url
	u.RawPath = c.restRoot + route
	u.Path, _ = url.PathUnescape(u.RawPath) // Both parts are escaped.
	return &u
}

func (c *Call) rpcName(method Method) string {
	if c.v03 {
		return quote(rpcMethods[method][1])
	}
	return quote(rpcMethods[method][0])
}

func (c *Call) historyLength() (n int, given bool) {
	_, length := field(gjson.Get(c.body, c.params+"configuration"), "historyLength", "history_length")
	return int(length.Int()), length.Exists()
}

// set puts JSON at a path. If the document has an array in the way, it is left for its
// reader to refuse.
func set(document, path, value string) string {
	if changed, err := sjson.SetRaw(document, path, value); err == nil {
		return changed
	}
	return document
}

func quote(text string) string {
	quoted, _ := json.Marshal(text) // Text always encodes.
	return string(quoted)
}

func array(values []string) string { return "[" + strings.Join(values, ",") + "]" }
