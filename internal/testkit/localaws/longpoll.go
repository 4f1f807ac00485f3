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
		QueueURL        string
		WaitTimeSeconds int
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
		changes := s.traffic.listen(waiting, lastPart(call.QueueURL))
		for {
			reply := httptest.NewRecorder()
			r.Body = io.NopCloser(bytes.NewReader(body))
			s.moto.ServeHTTP(reply, r)
			var received struct{ Messages []struct{} }
			if reply.Code == http.StatusOK && json.Unmarshal(reply.Body.Bytes(), &received) == nil && len(received.Messages) == 0 {
				if changes.wait(waiting); waiting.Err() == nil {
					continue
				}
			}
			maps.Copy(w.Header(), reply.Header())
			w.WriteHeader(reply.Code)
			_, _ = reply.Body.WriteTo(w) // This fails only if the caller has disconnected.
			return
		}
	})
}
