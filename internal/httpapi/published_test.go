package httpapi_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/useby/useby/shared/api"
)

func TestThePublishedPoliciesRevealNothingElse(t *testing.T) {
	const line = "GET /.well-known/useby.json"
	s := newServer(t)
	published := func() string {
		var compact bytes.Buffer
		if err := json.Compact(&compact, s.serveAs("", line, "").Body.Bytes()); err != nil {
			t.Fatal(err)
		}
		return compact.String()
	}
	equal(t, "by default", published(), `{"policies":[]}`)

	s.deploy(defaultConfig + `
policies:
  hidden: {clocks: {ttl: 1m}}
  support: {publish: true, expect: 5m, poll: 7s, retention: 11d, clocks: {input-required: {limit: 4h, then: [escalate: 1h, cancel]}}}
  renders: {publish: true, durable: true}
`)
	revision := map[string]string{}
	for _, p := range serve[api.PolicyList](s, s.request("GET /v1/policies", ""), 200).Policies {
		revision[p.Name] = p.Revision
	}
	equal(t, "the document", published(), fmt.Sprintf(`{"policies":[`+
		`{"name":"renders","revision":%q,"description":["No clock ever cancels a task."],"clocks":{},"durable":true},`+
		`{"name":"support","revision":%q,"description":["A task usually takes 5 minutes.",`+
		`"After 4 hours waiting for an answer: tell someone and allow 1 hour more, then cancel it."],`+
		`"clocks":{"input-required":{"limit":"4h","then":[{"action":"escalate","grant":"1h"},{"action":"cancel"}]}},"expect":"5m"}]}`,
		revision["renders"], revision["support"]))
	equal(t, "a sentence has a line to itself", strings.Contains(s.serveAs("", line, "").Body.String(), "\n        \"No clock ever cancels a task.\"\n"), true)
}
