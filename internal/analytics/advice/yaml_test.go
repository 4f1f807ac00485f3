package advice_test

import (
	"strings"
	"testing"
	"time"

	"github.com/useby/useby/internal/analytics/advice"
	"github.com/useby/useby/internal/analytics/logscan"
	"github.com/useby/useby/internal/config"
	"github.com/useby/useby/internal/testkit/fakelogs"
	"github.com/useby/useby/shared/policy"
)

func TestYAML(t *testing.T) {
	f := newFixture(t)
	play := func(n int, agent, name string, p policy.Policy, took time.Duration) {
		f.play(n, p, func(_ int, s *script) { s.Agent, s.PolicyName, s.Periods = agent, name, fakelogs.Works(took) })
	}
	play(100, "quick", "shared", ttl(time.Hour), time.Minute)
	play(100, "slow", "shared", ttl(time.Hour), 8*time.Minute)
	play(100, "quick", "doubted", ttl(time.Hour), time.Minute)
	play(5, "slow", "doubted", ttl(time.Hour), 8*time.Minute)
	play(100, "slow", "007", ttl(9*time.Minute), 8*time.Minute)
	play(5, "quick", "007", ttl(9*time.Minute), time.Minute)
	play(100, "slow", "default", policy.Builtin()["default"], 8*time.Minute)
	play(100, "slow", "durable", policy.Builtin()["durable"], 8*time.Hour)

	got := advice.YAML(f.read(logscan.Window{}), 0.95)
	const want = `policies:
  "007":
    clocks:
      ttl: {limit: 10m} # was 9m
  default:
    clocks:
      ttl: {limit: 10m, then: [escalate]} # new: tells someone, and cancels nothing
      submitted: {limit: 1h, then: [escalate]}
      input-required: {limit: 4h, then: [cancel]}
      auth-required: {limit: 3d, then: [cancel]}
      idle: {limit: 10m, then: [escalate]} # was 1h
  durable:
    durable: true
    clocks:
      ttl: {limit: 10h, then: [escalate]} # new: tells someone, and cancels nothing
      idle: {limit: 10h, then: [escalate]} # was 6h
  shared:
    clocks:
      ttl: {limit: 10m} # was 1h
`
	if !strings.HasSuffix(got, want) {
		t.Errorf("got\n%s", got)
	}
	if _, err := config.Parse("useby.yaml", []byte(got)); err != nil {
		t.Error(err)
	}
}
