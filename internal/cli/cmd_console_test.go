package cli

import (
	"net"
	"net/http"
	"testing"
)

func TestConsoleRefusesToStart(t *testing.T) {
	f := newFixture(t, "1h")
	for _, address := range []string{":8088", "0.0.0.0:8088", "[::]:8088", "console.example:8088", "127.0.0.1", "8088", ""} {
		f.run("console", "--listen", address).want(exitUsage, "must be a loopback address")
	}
	f.run("console", "--from", t.TempDir()+"/missing").want(1, "missing")

	taken, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer taken.Close()
	f.run("console", "--listen", taken.Addr().String()).want(1, "choose another port")

	f.intercept(func(w http.ResponseWriter, _ *http.Request) bool {
		w.WriteHeader(http.StatusForbidden)
		return true
	})
	f.run("console", "--listen", "127.0.0.1:0").want(1, "403 Forbidden")
}
