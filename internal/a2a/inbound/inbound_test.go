package inbound

import (
	"net/http"
	"strings"
	"testing"
)

func TestTaskID(t *testing.T) {
	for _, event := range []string{
		`{"statusUpdate":{"taskId":"t1","status":{"state":"TASK_STATE_WORKING"}}}`,
		`{"artifactUpdate":{"taskId":"t1","artifact":{"parts":[{"data":NaN}]}}}`,
		`{"status_update":{"task_id":"t1"}}`,
		`{"task":{"id":"t1","status":{}}}`,
		`{"message":{"messageId":"m","taskId":"t1"}}`,
		`{"kind":"status-update","taskId":"t1","status":{"state":"working","timestamp":"2026-01-02T12:00:00"},"final":false}`,
		`{"kind":"artifact-update","taskId":"t1","artifact":{}}`,
		`{"kind":"task","id":"t1","status":{"state":"completed"}}`,
	} {
		enveloped := `{"jsonrpc":"2.0","id":"request","result":` + event + `}`
		for _, body := range []string{event, enveloped, "data: " + enveloped + "\n\n"} {
			if id, err := TaskID([]byte(body)); id != "t1" || err != nil {
				t.Errorf("%s: got %q, %v", body, id, err)
			}
		}
	}
}

func TestInvalidEvents(t *testing.T) {
	for body, want := range map[string]string{
		``:                                    "not one JSON object",
		`[{"taskId":"PRIVATE"}]`:              "not one JSON object",
		`{"taskId":"PRIVATE"`:                 "not one JSON object",
		`{"message":{"messageId":"PRIVATE"}}`: "names no task",
		`{"jsonrpc":"2.0","id":"PRIVATE","error":{"code":-32001}}`: "names no task",
	} {
		if _, err := TaskID([]byte(body)); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "PRIVATE") {
			t.Errorf("%s: got %v, want %q", body, err, want)
		}
	}
}

func TestPushToken(t *testing.T) {
	for _, c := range []struct {
		header http.Header
		want   string
	}{
		{http.Header{"A2a-Notification-Token": {"token"}, "Authorization": {"Bearer proxy"}}, "token"},
		{http.Header{"X-A2a-Notification-Token": {"token"}}, "token"},
		{http.Header{"Authorization": {"bearer  token"}}, "token"},
		{http.Header{"Authorization": {"Basic token"}}, ""},
		{nil, ""},
	} {
		if got := PushToken(c.header); got != c.want {
			t.Errorf("%v: got %q, want %q", c.header, got, c.want)
		}
	}
}
