package secret_test

import (
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/useby/useby/internal/core/secret"
)

// holding runs test on each local source, with text as the secret "s".
func holding(t *testing.T, text string, test func(source secret.Source)) {
	t.Helper()
	dir := t.TempDir()
	writeFile(t, filepath.Join(dir, "s"), text)
	t.Setenv("USEBY_SECRET_S", "")
	test(secret.Dir(dir))
	if !strings.ContainsRune(text, 0) {
		t.Setenv("USEBY_SECRET_S", text)
		test(secret.NewCache(secret.Env{}, time.Now))
	}
}

func TestAKeyIsTakenFromJSON(t *testing.T) {
	for _, text := range []string{
		`{"token":"k3y"}`,
		"{\r\n\t\"user\": \"useby\",\r\n\t\"token\": \"k3y\",\r\n\t\"port\": 443\r\n}\r\n",
		"\ufeff" + `{"token": " k3y\n"}`,
		`{"Token": "other", "token": "\u006b3y"}`,
		"\xff\xfe" + strings.Join(strings.Split(`{"token":"k3y"}`, ""), "\x00") + "\x00",
	} {
		holding(t, text, func(source secret.Source) { wantValue(t, source, "s#token", "k3y") })
	}
}

func TestTwoKeysOfOneSecret(t *testing.T) {
	holding(t, `{"API key": "one", "a.b": "{\"two\":2}"}`, func(source secret.Source) {
		wantValue(t, source, "s#API key", "one")
		wantValue(t, source, "s#a.b", `{"two":2}`)
	})
}

func TestABareValueMayResembleJSON(t *testing.T) {
	for _, text := range []string{"12345", "null", "{k3y", "{k3y}", "{ab:k3y", "[k3y]", "{3F2504E0-4F89-11D3-9A0C-0305E82C3301}"} {
		holding(t, text, func(source secret.Source) { wantValue(t, source, "s", text) })
	}
}

func TestJSONIsRefusedWithTheFixAndNeverTheValue(t *testing.T) {
	const spoiled = "not one valid object"
	for _, c := range []struct{ ref, text, want string }{
		{"s", `{"apiKey": "k3y", "user": "useby"}`, "write s#apiKey in useby.yaml"},
		{"s", `{"token": "k3y", "password": "k3y"}`, "write s#KEY"},
		{"s", `{"k3y": ""}`, "write s#KEY"},
		{"s", `{}`, "holds JSON"},
		{"s", `{token:k3y}`, spoiled},
		{"s", `{'token': 'k3y'}`, spoiled},
		{"s", `{“token”: “k3y”}`, spoiled},
		{"s", `'{"token":"k3y"}'`, spoiled},
		{"s", `"{\"token\":\"k3y\"}"`, spoiled},
		{"s", `[{"token":"k3y"}]`, spoiled},
		{"s", "// rotated in May\n" + `{"token":"k3y"}`, spoiled},
		{"s#token", `{"token": "k3y",}`, spoiled},
		{"s#token", `{"token": "k3y`, spoiled},
		{"s#token", "k3y", "remove #token"},
		{"s#token", `{"Token ": "k3y"}`, `but has "Token "`},
		{"s#token", `{"webhook_url": "k3y"}`, "write s#webhook_url"},
		{"s#token", `{"k3y": "token"}`, `has no key "token"`},
		{"s#token", `{"token": {"value": "k3y"}}`, "not a string"},
		{"s#token", `{"token": 123}`, "not a string"},
		{"s#token", `{"token": null}`, "is empty"},
		{"s#token", `{"token": "k3y\nk3y"}`, "not one line"},
	} {
		holding(t, c.text, func(source secret.Source) {
			if got, err := source.Secret(t.Context(), c.ref); err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(got+err.Error(), "k3y") {
				t.Errorf("%s of %s: got %q, %v; want an error that says %q", c.ref, c.text, got, err, c.want)
			}
		})
	}
}

func TestACacheDropsAValueThatWasReplacedByJSON(t *testing.T) {
	dir := t.TempDir()
	writeFile(t, filepath.Join(dir, "desk"), "old")
	cache := secret.NewCache(secret.Dir(dir), time.Now)
	wantValue(t, cache, "desk", "old")
	writeFile(t, filepath.Join(dir, "desk"), `{"token": "new"}`)
	cache.Invalidate("desk")
	if value, err := cache.Secret(t.Context(), "desk"); err == nil || !strings.Contains(err.Error(), "desk#token") {
		t.Errorf("got %q and error %v, want an error with the fix", value, err)
	}
}
