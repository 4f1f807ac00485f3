package localaws

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"time"
)

// longPoll answers a ReceiveMessage that may wait, by asking moto whenever a message may be
// due. moto's own long poll takes no lock, and notices a delayed message up to a second late.
func (s *Stack) longPoll(body []byte) http.Handler {
	var call struct {
		QueueURL                             string
		WaitTimeSeconds, MaxNumberOfMessages int
	}
	var fields map[string]json.RawMessage
	if json.Unmarshal(body, &call) != nil || json.Unmarshal(body, &fields) != nil || call.WaitTimeSeconds == 0 {
		return s.moto
	}
	fields["WaitTimeSeconds"] = json.RawMessage("0")
	body, _ = json.Marshal(fields) // It was JSON a moment ago.

	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		waiting, stop := context.WithTimeout(r.Context(), time.Duration(call.WaitTimeSeconds)*time.Second)
		defer stop()
		queue := lastPart(call.QueueURL)
		for changes := s.traffic.listen(waiting, queue); waiting.Err() == nil; changes.wait(waiting) {
			// If every waiting caller asked, their empty reads would be most of moto's work.
			if !s.traffic.beginRead(queue) {
				continue
			}
			reply := httptest.NewRecorder()
			r.Body = io.NopCloser(bytes.NewReader(body))
			s.moto.ServeHTTP(reply, r)
			var received struct{ Messages []struct{} }
			if reply.Code == http.StatusOK && json.Unmarshal(reply.Body.Bytes(), &received) == nil && len(received.Messages) == 0 {
				continue
			}
			if len(received.Messages) == max(call.MaxNumberOfMessages, 1) {
				s.traffic.wake(queue)
			}
			maps.Copy(w.Header(), reply.Header())
			w.WriteHeader(reply.Code)
			_, _ = reply.Body.WriteTo(w) // This fails only if the caller has disconnected.
			return
		}
		_, _ = io.WriteString(w, "{}")
	})
}
