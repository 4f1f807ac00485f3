package config_test

import (
	"strings"
	"testing"

	"github.com/useby/useby/internal/config"
)

func TestEverySecretMayNameAKey(t *testing.T) {
	cfg, err := config.Parse("useby.yaml", []byte(`
agents:
  a:
    url: https://a.example.com
    auth: {type: bearer, secret: prod/useby#token}
notify:
  - webhook: https://ops.example.com
    secret: prod/useby#Signing key # a comment
  - slack: prod/useby#ops
  - slack: "prod/useby#dev"
serve:
  tokens: {one: callers#one, two: callers#two}
`))
	if err != nil {
		t.Fatal(err)
	}
	got := strings.Join([]string{cfg.Agents["a"].Auth.Secret, cfg.Notify[0].Secret, cfg.Notify[1].SlackSecret, cfg.Notify[2].SlackSecret, cfg.Serve.Tokens["two"]}, ",")
	if want := "prod/useby#token,prod/useby#Signing key,prod/useby#ops,prod/useby#dev,callers#two"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestABadKeyIsRefusedAndNotQuoted(t *testing.T) {
	for refs, want := range map[string]string{
		`a: "s#"`:              `after "#"`,
		`a: "s# k3y"`:          `after "#"`,
		`a: "s#k3y#k3y"`:       `after "#"`,
		`a: "#k3y"`:            "is not a name",
		`a: "s:k3y"`:           "NAME#KEY",
		`a: "s#ghp_k3y"`:       "looks like a secret's value",
		`a: s#one, b: s#one`:   "has the same secret",
		`a: s-1#x, b: s_1#two`: `"s_1" and "s-1"`,
	} {
		_, err := config.Parse("useby.yaml", []byte("serve: {tokens: {"+refs+"}}"))
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "k3y") {
			t.Errorf("%s: got %v, want an error that says %s", refs, err, want)
		}
	}
}
