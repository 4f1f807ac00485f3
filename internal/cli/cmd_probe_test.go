package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/useby/useby/internal/a2a/sampleagent"
	"github.com/useby/useby/internal/cli/probe"
	"github.com/useby/useby/internal/config"
	"github.com/useby/useby/shared/policy"
)

func probeWith(t *testing.T, agent string, args ...string) result {
	t.Helper()
	path := filepath.Join(t.TempDir(), "useby.yaml")
	if err := os.WriteFile(path, fmt.Appendf(nil, "agents: {desk: {%s}}", agent), 0o600); err != nil {
		t.Fatal(err)
	}
	return execute(t, nil, append([]string{"probe", "--config", path}, args...)...)
}

func TestProbeStartsWatchesAndCancelsARealTask(t *testing.T) {
	t.Setenv("USEBY_SECRET_DESK_TOKEN", "hunter2")
	a := startAgent(t, sampleagent.Options{Binding: config.REST, Credential: deskToken, Tenant: "acme"})
	settings := fmt.Sprintf("url: %q, %s", a.URL, deskAuth)
	probeWith(t, settings, "desk", "--message", "work", "--watch", "1s").want(0,
		"Agent desk passed", "works: the task was canceled within", "none seen", "--sender-secret", "so this clock would cancel live work")
	got := decode[probe.Result](probeWith(t, settings, "desk", "--message", "work", "--sender-secret", "desk-token", "--watch", "1s", "--json").want(0))
	if !got.AsSender || got.Visible != "yes" || got.Cancel.Effect != probe.Canceled || len(got.Clocks) != len(policy.Clocks()) {
		t.Errorf("got %+v", got)
	}
	probeWith(t, fmt.Sprintf("url: %q", a.URL), "desk", "--message", "work").want(exitFailed, "Agent desk failed", "no task was started", "add auth", "1 problem")
}

func TestProbeRefusesAWrongCommandLine(t *testing.T) {
	const settings = "url: 'http://127.0.0.1:1', taskHeaders: [X-Session]"
	probeWith(t, settings, "--message", "work").want(exitUsage, "name the agent")
	probeWith(t, settings, "desk").want(exitUsage, "--message is required")
	probeWith(t, settings, "deks", "--message", "work").want(exitUsage, `did you mean "desk"?`)
	probeWith(t, settings, "desk", "--message", "work", "--header", "X-Sesion=1").want(exitUsage, `did you mean "X-Session"?`)
	probeWith(t, settings, "desk", "--message", "work", "--watch", "2h").want(exitUsage, "the maximum is 1h")
}
