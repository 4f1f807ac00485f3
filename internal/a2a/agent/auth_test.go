package agent

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	"github.com/aws/aws-sdk-go-v2/credentials"

	"github.com/useby/useby/internal/a2a/sampleagent"
	"github.com/useby/useby/internal/config"
	"github.com/useby/useby/internal/core/sweep"
	"github.com/useby/useby/internal/core/task"
)

// fakeSecrets holds one secret under every name.
type fakeSecrets struct {
	value atomic.Pointer[string]
	reads atomic.Int32
}

func secretsOf(value string) *fakeSecrets {
	v := &fakeSecrets{}
	v.value.Store(&value)
	return v
}

func (v *fakeSecrets) Secret(context.Context, string) (string, error) {
	v.reads.Add(1)
	return *v.value.Load(), nil
}

var (
	bearer = &config.Auth{Type: config.Bearer, Secret: "token"}
	apiKey = &config.Auth{Type: config.APIKey, Secret: "key", Header: "X-Key"}
	oauth  = &config.Auth{Type: config.OAuth2, Secret: "client", TokenURL: "http://issuer/token?k=PRIVATE", ClientID: "useby", Scopes: []string{"tasks"}}
	sigv4  = &config.Auth{Type: config.SigV4, Service: "bedrock-agentcore", Region: "eu-west-1"}
)

func agentWithAuth(auth *config.Auth) config.Agent {
	settings := endpointAgent(config.JSONRPC, config.Version10)
	settings.Auth = auth
	return settings
}

// requireAuth lets in only requests whose Authorization is right.
func requireAuth(right func(r *http.Request) bool) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if right(r) {
			responds(200, working)(w, r)
		} else {
			responds(401, "not "+r.Header.Get("Authorization"))(w, r)
		}
	}
}

func requireToken(token string) http.HandlerFunc {
	return requireAuth(func(r *http.Request) bool { return r.Header.Get("Authorization") == "Bearer "+token })
}

// concurrentLooks makes 30 looks at once, which must all give the same kind of fault.
func concurrentLooks(t *testing.T, p *Pool, kind task.FaultKind) {
	t.Helper()
	var callers sync.WaitGroup
	faults := make([]*task.Fault, 30)
	for i := range faults {
		callers.Go(func() { faults[i] = lookAt(t, p, "t1") })
	}
	callers.Wait()
	for _, fault := range faults {
		wantKind(t, fault, kind)
	}
}

func TestASecretWorksAndRotatesOnEveryBinding(t *testing.T) {
	for _, binding := range bindings {
		for auth, want := range map[*config.Auth]sampleagent.Credential{bearer: {Header: "Authorization", Value: "Bearer "}, apiKey: {Header: "X-Key"}} {
			t.Run(string(binding)+" "+string(auth.Type), func(t *testing.T) {
				a, secrets := startSample(t, sampleagent.Options{Binding: binding}), &fakeSecrets{}
				id := newTask(t, a, sampleagent.Script{}).ID
				p := newPool(t, config.Agent{URL: a.URL, Auth: auth}, Options{Secrets: secrets})
				for _, value := range []string{"PRIVATE-1", "PRIVATE-2"} {
					a.Require(sampleagent.Credential{Header: want.Header, Value: want.Value + value})
					secrets.value.Store(&value)
					wantKind(t, lookAt(t, p, id), "")
				}
				a.Require(sampleagent.Credential{Header: want.Header, Value: "another"})
				wantKind(t, lookAt(t, p, id), task.FaultDenied)
			})
		}
	}
}

func TestRejectionsCauseNoStampede(t *testing.T) {
	simulate(t, func(t *testing.T, n *network) {
		secrets := secretsOf("PRIVATE-1")
		p := n.pool(agentWithAuth(bearer), Options{Secrets: secrets})
		step := func(kind task.FaultKind, reads int32, maxRequests int) {
			t.Helper()
			concurrentLooks(t, p, kind)
			if got, requests := secrets.reads.Swap(0), len(n.take()); got != reads || requests > maxRequests {
				t.Fatalf("%d reads of the secret and %d requests, want %d and at most %d", got, requests, reads, maxRequests)
			}
		}
		n.serve("agent", requireToken("PRIVATE-1"))
		step("", 1, 30)
		n.serve("agent", requireToken("PRIVATE-2"))
		step(task.FaultDenied, 1, 30)
		step(task.FaultDenied, 0, 30)
		secrets.value.Store(new("PRIVATE-2"))
		advance(5 * time.Second)
		step("", 1, 60)
	})
}

func TestASecretThatCannotBeUsedIsDeniedWithoutACall(t *testing.T) {
	for value, wantText := range map[string]string{"": "USEBY_SECRET_TOKEN", "PRIVATE\nPRIVATE": "one line"} {
		t.Setenv("USEBY_SECRET_TOKEN", value)
		simulate(t, func(t *testing.T, n *network) {
			n.serve("agent", requireToken(""))
			fault := lookAt(t, n.pool(agentWithAuth(bearer), Options{}), "t1")
			wantKind(t, fault, task.FaultDenied)
			if !strings.Contains(fault.Text, wantText) {
				t.Errorf("the fault says %q", fault.Text)
			}
			n.expect()
		})
	}
}

func TestNothingFollowsARedirectToAnotherOrigin(t *testing.T) {
	simulateEach(t, map[string]string{
		"host": "http://other/", "port": "http://agent:81/", "scheme": "https://agent:80/", "subdomain": "//a.agent/", "user": "http://agent@other/",
	}, func(t *testing.T, n *network, location string) {
		n.serve("agent", responds(307, "", "Location", location+"?PRIVATE"))
		for _, settings := range []config.Agent{agentWithAuth(apiKey), {URL: "http://agent", CardURL: "http://agent/card", Auth: apiKey}} {
			wantKind(t, lookAt(t, n.pool(settings, Options{Secrets: secretsOf("PRIVATE")}), "t1"), task.FaultUnreachable)
		}
		n.expect("POST agent/a2a", "GET agent/card")
		if n.dials != 2 {
			t.Errorf("%d connections were tried, want one for each pool", n.dials)
		}
	})
}

func TestACardOnAnotherOriginGetsNoCredential(t *testing.T) {
	simulate(t, func(t *testing.T, n *network) {
		card := responds(200, card10("JSONRPC 1.0 http://cards/rpc"))
		n.serve("cards", card)
		n.serve("agent", withCard(card, requireToken("PRIVATE")))
		wantKind(t, lookAt(t, n.pool(config.Agent{URL: "http://agent", CardURL: "http://cards/1", Auth: bearer}, Options{Secrets: secretsOf("PRIVATE")}), "t1"), "")
		if got := n.expect("GET cards/1", "POST agent/rpc")[0].header; strings.Contains(fmt.Sprint(got), "PRIVATE") {
			t.Errorf("the card's host was sent %v", got)
		}

		wantKind(t, lookAt(t, n.pool(config.Agent{URL: "http://agent", Auth: bearer}, Options{Secrets: secretsOf("PRIVATE")}), "t1"), "")
		if got := n.expect("GET agent"+cardPath, "POST agent/rpc")[0].header; got.Get("Authorization") == "" {
			t.Error("the agent's own card was asked for without the credential")
		}
	})
}

// issuer grants numbered tokens, each good for ten minutes, to a client with the right secret.
func issuer(secret string, granted *atomic.Int32) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		id, given, _ := r.BasicAuth()
		if id != "useby" || given != secret || r.FormValue("scope") != "tasks" || r.FormValue("grant_type") != "client_credentials" {
			responds(401, `{"error":"invalid_client","error_description":"PRIVATE"}`, "Content-Type", "application/json")(w, r)
			return
		}
		responds(200, fmt.Sprintf(`{"access_token":"PRIVATE-%d","expires_in":600}`, granted.Add(1)), "Content-Type", "application/json")(w, r)
	}
}

func TestOAuth2(t *testing.T) {
	simulate(t, func(t *testing.T, n *network) {
		var granted atomic.Int32
		secrets := secretsOf("PRIVATE-a")
		p := n.pool(agentWithAuth(oauth), Options{Secrets: secrets})
		step := func(what string, token int32) {
			t.Helper()
			n.serve("agent", requireToken(fmt.Sprintf("PRIVATE-%d", token)))
			concurrentLooks(t, p, "")
			if granted.Load() != token {
				t.Fatalf("%s: %d tokens were granted, want %d", what, granted.Load(), token)
			}
		}
		n.serve("issuer", issuer("PRIVATE-a", &granted))
		step("at first", 1)
		advance(5 * time.Minute)
		step("while it lasts", 1)
		advance(5 * time.Minute)
		step("once it has expired", 2)
		step("once it is revoked", 3)

		advance(time.Minute)
		secrets.value.Store(new("PRIVATE-b"))
		n.serve("issuer", issuer("PRIVATE-b", &granted))
		step("once the client's secret is rotated", 4)

		n.serve("issuer", responds(503, ""))
		advance(9 * time.Minute)
		step("while the issuer is down and the token is still good", 4)
		advance(time.Minute)
		concurrentLooks(t, p, task.FaultDenied)
	})
}

func TestOAuth2SendsTheAudienceAndResource(t *testing.T) {
	simulate(t, func(t *testing.T, n *network) {
		n.serve("issuer", issuer("s", new(atomic.Int32)))
		n.serve("agent", requireToken("PRIVATE-1"))
		settings := agentWithAuth(oauth)
		settings.Auth.Audience, settings.Auth.Resource = "quotes api", "https://agent/?a&b"
		wantKind(t, lookAt(t, n.pool(settings, Options{Secrets: secretsOf("s")}), "t1"), "")
		const want = "audience=quotes+api&grant_type=client_credentials&resource=https%3A%2F%2Fagent%2F%3Fa%26b&scope=tasks"
		if got := n.take()[0].body; got != want {
			t.Errorf("the token request is %s, want %s", got, want)
		}
	})
}

func TestTokenRenewalsAreRateLimited(t *testing.T) {
	simulate(t, func(t *testing.T, n *network) {
		var granted atomic.Int32
		n.serve("issuer", issuer("s", &granted))
		n.serve("agent", responds(401, ""))
		p := n.pool(agentWithAuth(oauth), Options{Secrets: secretsOf("s")})
		for range time.Hour / (4 * time.Second) {
			wantKind(t, lookAt(t, p, "t1"), task.FaultDenied)
			advance(4 * time.Second)
		}
		if granted.Load() > 20 {
			t.Errorf("%d tokens in an hour", granted.Load())
		}
	})
}

func TestAFailedTokenRequestIsDenied(t *testing.T) {
	type refusal struct {
		issuer   http.HandlerFunc
		wantText string
	}
	simulateEach(t, map[string]refusal{
		"a wrong secret":      {issuer("another", nil), "invalid_client"},
		"an error of its own": {responds(400, `{"error":"PRIVATE"}`, "Content-Type", "application/json"), "HTTP 400"},
		"a redirect":          {responds(307, "", "Location", "http://agent/steal"), "HTTP 307"},
		"no token":            {responds(200, `{"PRIVATE":1}`, "Content-Type", "application/json"), "no token"},
		"no issuer":           {nil, "no token"},
		"no response":         {hangs, "in time"},
	}, func(t *testing.T, n *network, c refusal) {
		n.serve("issuer", c.issuer)
		n.serve("agent", responds(200, working))
		p, began := n.pool(agentWithAuth(oauth), Options{Secrets: secretsOf("PRIVATE")}), time.Now()
		concurrentLooks(t, p, task.FaultDenied)
		if took := time.Since(began); took > timeout {
			t.Errorf("the calls took %s", took)
		}
		if fault := lookAt(t, p, "t1"); c.wantText != "in time" && !strings.Contains(fault.Text, c.wantText) {
			t.Errorf("the fault says %q", fault.Text)
		}
		// The library tries the secret in a header and then in the body.
		if requests := n.take(); len(requests) > 2 || strings.Contains(fmt.Sprint(requests), "agent") {
			t.Errorf("the requests were %v", requests)
		}
	})
}

func TestTheCardTheTokenAndARetryShareOneTimeout(t *testing.T) {
	simulate(t, func(t *testing.T, n *network) {
		slowly := func(next http.HandlerFunc) http.HandlerFunc {
			return func(w http.ResponseWriter, r *http.Request) {
				select {
				case <-time.After(timeout * 22 / 100):
					next(w, r)
				case <-r.Context().Done():
				}
			}
		}
		n.serve("issuer", slowly(issuer("s", new(atomic.Int32))))
		n.serve("agent", slowly(withCard(responds(200, card10("JSONRPC 1.0 /rpc")), requireToken("PRIVATE-2"))))
		began := time.Now()
		wantKind(t, lookAt(t, n.pool(config.Agent{URL: "http://agent", Auth: oauth}, Options{Secrets: secretsOf("s")}), "t1"), task.FaultTimeout)
		if took, requests := time.Since(began), n.take(); took != timeout || len(requests) != 5 {
			t.Errorf("%v took %s", requests, took)
		}
	})
}

// signedBy checks a signature as AWS does, from what arrived.
func signedBy(key string) http.HandlerFunc {
	return requireAuth(func(r *http.Request) bool {
		given := r.Header.Get("Authorization")
		_, names, _ := strings.Cut(given, "SignedHeaders=")
		names, _, _ = strings.Cut(names, ",")
		again, _ := http.NewRequest(r.Method, "http://"+r.Host+r.RequestURI, nil)
		again.ContentLength = r.ContentLength
		for name := range strings.SplitSeq(names, ";") {
			if name != "host" && name != "content-length" {
				again.Header.Set(name, r.Header.Get(name))
			}
		}
		body, _ := io.ReadAll(r.Body)
		sum := sha256.Sum256(body)
		keys := aws.Credentials{AccessKeyID: key, SecretAccessKey: "PRIVATE"}
		err := v4.NewSigner().SignHTTP(r.Context(), keys, again, hex.EncodeToString(sum[:]), sigv4.Service, sigv4.Region, time.Now())
		return err == nil && again.Header.Get("Authorization") == given
	})
}

func (n *network) aws(context.Context) (aws.Config, error) {
	return aws.Config{
		Region: "us-east-1", Credentials: credentials.NewStaticCredentialsProvider("OWN", "PRIVATE", ""),
		BaseEndpoint: new("http://sts"),
		HTTPClient:   &http.Client{Transport: &http.Transport{DialContext: n.dial, DisableKeepAlives: true}},
	}, nil
}

func TestSigV4SignsWhatIsSent(t *testing.T) {
	simulateEach(t, map[string]config.Binding{"JSON-RPC": config.JSONRPC, "REST": config.REST}, func(t *testing.T, n *network, binding config.Binding) {
		n.serve("agent", signedBy("OWN"))
		settings := endpointAgent(binding, config.Version10)
		settings.Endpoint.URL = "http://agent/runtimes/arn%3Aaws%3A1%3Aruntime%2Fr/invocations?qualifier=DEFAULT"
		settings.Auth, settings.TaskHeaders = sigv4, []string{"X-Session"}
		session, ref := open(t, n.pool(settings, Options{AWS: n.aws})), sweep.TaskRef{TaskID: "t1", Headers: map[string]string{"X-Session": "s1"}}
		_, fault := session.GetTask(t.Context(), ref)
		wantKind(t, fault, "")
		_, fault = session.CancelTask(t.Context(), ref, expired)
		wantKind(t, fault, "")
		if got := n.take()[0]; !strings.Contains(got.uri, "arn%3Aaws%3A1%3Aruntime%2Fr") || !strings.Contains(got.header.Get("Authorization"), "x-session") {
			t.Errorf("the request was %v, signed %s", got, got.header.Get("Authorization"))
		}
	})
}

func TestSigV4WithARole(t *testing.T) {
	role := *sigv4
	role.RoleARN = "arn:aws:iam::123456789012:role/caller"
	simulate(t, func(t *testing.T, n *network) {
		var assumed atomic.Int32
		n.serve("sts", func(w http.ResponseWriter, r *http.Request) {
			if r.FormValue("RoleArn") != role.RoleARN {
				t.Errorf("STS was asked for %v", r.Form)
			}
			_, _ = fmt.Fprintf(w, `<AssumeRoleResponse><AssumeRoleResult><Credentials><AccessKeyId>ROLE%d</AccessKeyId>
				<SecretAccessKey>PRIVATE</SecretAccessKey><SessionToken>PRIVATE</SessionToken><Expiration>2999-01-01T00:00:00Z</Expiration>
				</Credentials></AssumeRoleResult></AssumeRoleResponse>`, assumed.Add(1))
		})
		p := n.pool(agentWithAuth(&role), Options{AWS: n.aws})
		for _, key := range []string{"ROLE1", "ROLE2"} {
			n.serve("agent", signedBy(key))
			concurrentLooks(t, p, "")
		}

		n.serve("sts", responds(403, `<ErrorResponse><Error><Code>AccessDenied</Code><Message>PRIVATE</Message></Error></ErrorResponse>`))
		fault := lookAt(t, n.pool(agentWithAuth(&role), Options{AWS: n.aws}), "t1")
		wantKind(t, fault, task.FaultDenied)
		if !strings.Contains(fault.Text, "trust policy") {
			t.Errorf("the fault says %q", fault.Text)
		}

		none := func(context.Context) (aws.Config, error) { return aws.Config{}, errors.New("PRIVATE") }
		wantKind(t, lookAt(t, n.pool(agentWithAuth(sigv4), Options{AWS: none}), "t1"), task.FaultDenied)
	})
}
