package task_test

import (
	"bytes"
	"encoding/json"
	"testing"

	"github.com/useby/useby/internal/core/store"
	"github.com/useby/useby/internal/core/task"
	"github.com/useby/useby/internal/core/taskview"
	"github.com/useby/useby/shared/api"
)

// FuzzRoundTrip checks that the decoder reads what the encoder wrote. They come from different libraries.
func FuzzRoundTrip(f *testing.F) {
	f.Add("plain", int64(30))
	f.Add("\"\\<\u2028\x00é\U0001F600", int64(100_000))
	f.Fuzz(func(t *testing.T, text string, seconds int64) {
		reg := api.Registration{Agent: "a", TaskID: "t", ContextID: text, ReferenceTaskIDs: []string{text}, Labels: map[string]string{text: text}}
		if task.Check(reg) != nil {
			return
		}
		w := newFixture(t, parsePolicy(t, "clocks: {ttl: {limit: 1m, then: [escalate: 1m, cancel]}, idle: 1h}"), reg, "n")
		w.play(script{0: {onCancel(answer(task.FaultUnreachable))}}, task.Duration(uint64(seconds)%200_000)*second)
		if got := taskview.Of(w.r); got.ContextID != text || got.ReferenceTaskIDs[0] != text || got.Labels[text] != text {
			t.Fatalf("%q came back as %+v", text, got)
		}

		written, _ := store.Encode(w.r)
		standard := new(task.Record)
		if err := json.Unmarshal(written, standard); err != nil {
			t.Fatal(err)
		}
		read, err := store.Decode(written, 1)
		if err != nil {
			t.Fatal(err)
		}
		got, _ := json.Marshal(read)
		if want, _ := json.Marshal(standard); !bytes.Equal(got, want) {
			t.Fatalf("read  %s\nwant %s", got, want)
		}
	})
}
