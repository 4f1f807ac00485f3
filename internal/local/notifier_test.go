package local

import (
	"errors"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/useby/useby/internal/config"
	"github.com/useby/useby/internal/core/task"
	"github.com/useby/useby/internal/testkit/storetest"
)

// logLines is a log that a test can wait on.
type logLines chan string

func (l logLines) Write(line []byte) (int, error) {
	select {
	case l <- string(line):
	default:
	}
	return len(line), nil
}

func startWith(t *testing.T, dir, yaml string, log logLines) (*Server, error) {
	t.Helper()
	cfg, err := config.Parse("useby.yaml", []byte(yaml))
	if err != nil {
		t.Fatal(err)
	}
	return Start(t.Context(), Options{Config: cfg, Dir: dir, Listen: "127.0.0.1:0", Log: slog.New(slog.NewTextHandler(log, nil))})
}

func TestAMissingNotifySecretStopsTheStart(t *testing.T) {
	t.Setenv("USEBY_SECRET_OPS_SLACK", "")
	if _, err := startWith(t, t.TempDir(), "notify: [{slack: ops-slack}]", nil); err == nil || !strings.Contains(err.Error(), "USEBY_SECRET_OPS_SLACK") {
		t.Errorf("got %v, want an error that names the variable", err)
	}
}

func TestWithNoDestinationAnEscalationIsLoggedAndTheStreamMovesOn(t *testing.T) {
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	dir, log := t.TempDir(), make(logLines, 100)
	s, err := startWith(t, dir, "aws: {email: oncall@example.com}", log)
	check(err)
	defer s.Close()
	if line := <-log; !strings.Contains(line, "aws.email applies only on AWS") {
		t.Errorf("the log starts with %s", line)
	}

	// A task whose agent has left the configuration is escalated at its first look.
	record := storetest.Record(t, "gone", "one")
	record.Due = task.At(time.Now())
	check(s.store.Save(t.Context(), record))
	for line := ""; !strings.Contains(line, `level=WARN msg="a task needs attention" id=`+record.ID); {
		line = <-log
	}
	for poll, errPending := time.Tick(20*time.Millisecond), errors.New("records are pending"); ; <-poll {
		if s.notifier.reader.Drain(t.Context(), func([][]byte) error { return errPending }) == nil {
			return
		}
	}
}
