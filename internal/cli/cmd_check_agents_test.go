package cli

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"github.com/useby/useby/internal/a2a/agent"
	"github.com/useby/useby/internal/a2a/sampleagent"
	"github.com/useby/useby/internal/config"
	"github.com/useby/useby/shared/api"
)

var deskToken = sampleagent.Credential{Header: "Authorization", Value: "Bearer hunter2"}

const deskAuth = "auth: {type: bearer, secret: desk-token}"

func TestCheckSaysWhoPushesAndAdopts(t *testing.T) {
	check(t, "agents: {a: {url: 'http://a', push: true, adopt: {every: 5m}}}").want(0, "push notifications on; open tasks adopted every 5 minutes")
}

func TestCheckAgentsReportsAndChangesNothing(t *testing.T) {
	t.Setenv("USEBY_SECRET_DESK_TOKEN", "hunter2")
	a := startAgent(t, sampleagent.Options{Binding: config.REST, Credential: deskToken, Push: true, ListTasks: true})
	running, err := a.NewTask(t.Context(), sampleagent.Script{})
	if err != nil {
		t.Fatal(err)
	}
	r := check(t, fmt.Sprintf("agents: {desk: {url: %q, push: true, adopt: {every: 5m}, %s}}", a.URL, deskAuth), "--agents").want(0,
		"Agent desk passed", a.URL+"/.well-known/agent-card.json", "A2A 1.0 over rest", a.URL+"/a2a",
		"bearer, accepted", "streaming: yes; push: yes; ListTasks: yes")
	if strings.Contains(r.out+r.err, "hunter2") || running.State() != api.StateWorking || running.PushURLs() != nil {
		t.Errorf("the task is %s, and pushes to %v, after:\n%s", running.State(), running.PushURLs(), r.out)
	}
}

func TestCheckAgentsGivesTheFixForEachFailure(t *testing.T) {
	t.Setenv("USEBY_SECRET_DESK_TOKEN", "stale")
	for _, c := range []struct {
		options   sampleagent.Options
		keys, fix string
	}{
		{sampleagent.Options{Credential: deskToken}, deskAuth, `check the value of secret "desk-token"`},
		{sampleagent.Options{Credential: deskToken}, "auth: {type: bearer, secret: never-set}", "USEBY_SECRET_NEVER_SET"},
		{sampleagent.Options{Credential: deskToken}, "", "add auth"},
		{sampleagent.Options{}, "endpoint: {binding: rest}", "path and binding"},
		{sampleagent.Options{}, "push: true", `remove "push"`},
		{sampleagent.Options{}, "adopt: {every: 5m}", `remove "adopt"`},
		{sampleagent.Options{ListTasks: true, Tenant: "acme"}, "adopt: {every: 5m}", `set tenant: "acme"`},
	} {
		source := fmt.Sprintf("agents: {bad: {url: %q, %s}, good: {url: %q}}", startAgent(t, c.options).URL, c.keys, startAgent(t, sampleagent.Options{}).URL)
		check(t, source, "--agents").want(exitFailed, "Agent bad failed", c.fix, "Agent good passed", "1 of 2 agents failed")
		probes := decode[agentChecksView](check(t, source, "--agents", "--json").want(exitFailed)).Probes
		if len(probes[0].Problems) != 1 || len(probes[1].Problems) != 0 || probes[1].Credential != agent.Yes {
			t.Errorf("with %s: %+v", c.keys, probes)
		}
	}
}

func TestCheckAgentsWithSecretsManager(t *testing.T) {
	manager := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if asked, _ := io.ReadAll(r.Body); strings.Contains(string(asked), `"desk-token"`) {
			fmt.Fprint(w, `{"SecretString": "hunter2"}`)
		}
	}))
	defer manager.Close()
	for name, value := range map[string]string{
		"AWS_ENDPOINT_URL": manager.URL, "AWS_ACCESS_KEY_ID": "test", "AWS_SECRET_ACCESS_KEY": "test", "AWS_EC2_METADATA_DISABLED": "true",
		"AWS_CONFIG_FILE": os.DevNull, "AWS_SHARED_CREDENTIALS_FILE": os.DevNull, "AWS_PROFILE": "", "AWS_REGION": "", "AWS_DEFAULT_REGION": "",
		"USEBY_SECRET_DESK_TOKEN": "stale",
	} {
		t.Setenv(name, value)
	}
	source := fmt.Sprintf("agents: {desk: {url: %q, %s}}", startAgent(t, sampleagent.Options{Credential: deskToken}).URL, deskAuth)
	check(t, source, "--secrets-manager").want(exitUsage, "needs --agents")
	check(t, source, "--agents", "--secrets-manager").want(exitFailed, "AWS_REGION")
	t.Setenv("AWS_REGION", "eu-west-2")
	check(t, source, "--agents", "--secrets-manager").want(0, "bearer, accepted")
}

func TestCheckAgentsSaysWhyAListFailed(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/v1/tasks" {
			w.WriteHeader(http.StatusInternalServerError)
			return
		}
		_, _ = io.WriteString(w, `{"error":{"code":-32001}}`)
	}))
	defer server.Close()
	check(t, fmt.Sprintf(`agents: {old: {url: %q, endpoint: {binding: rest, version: "0.3"}}}`, server.URL), "--agents").want(0, "probably has no ListTasks")
}
