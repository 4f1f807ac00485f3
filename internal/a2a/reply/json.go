package reply

import (
	"cmp"
	"strings"
	"time"

	"github.com/useby/useby/internal/a2a/loose"
	"github.com/useby/useby/internal/core/task"
)

// JSON is the Format of JSON-RPC and REST, in either version.
type JSON struct{}

// Task implements Format.
func (JSON) Task(body []byte) (Task, bool) {
	v := payload(body)
	t := jsonTask(v)
	if !t.readable() {
		// Some agents wrap the task as they would for SendMessage.
		t = jsonTask(v.Get("task"))
	}
	return t, t.readable()
}

// Page implements Format.
func (JSON) Page(body []byte) (Page, bool) {
	v := payload(body)
	tasks := v.Get("tasks")
	if v.IsArray() {
		tasks = v
	}
	page := Page{Next: v.Get("nextPageToken", "next_page_token").Text()}
	for item := range tasks.Items() {
		page.add(jsonTask(item))
	}
	// Protobuf's JSON leaves an empty list out.
	return page, tasks.IsArray() || tasks == nil && v.IsObject() && v.Get("error", "message", "status") == nil
}

// payload removes the JSON-RPC envelope, if there is one.
func payload(body []byte) loose.Value {
	v := loose.Parse(body)
	// A task over REST may have a "result" of its own.
	if result := v.Get("result"); result != nil && v.Get("status") == nil || v.Get("jsonrpc") != nil {
		return result
	}
	return v
}

func jsonTask(v loose.Value) Task {
	var (
		t    Task
		sums sums
	)
	for name, member := range v.Members() {
		switch string(name) {
		case "id":
			t.ID = cmp.Or(t.ID, member.Text())
		case "status":
			t.readJSONStatus(member, &sums)
		case "history":
			// Only the newest counts, as agents differ in how much more they send.
			newest := member
			for message := range member.Items() {
				newest = message
			}
			sums[task.PartHistory] = newest.Sum()
		case "metadata":
			sums[task.PartMetadata] = member.Sum()
		case "artifacts":
			sums[task.PartArtifacts], t.ArtifactBytes = member.Sum(), len(member)
		case "contextId", "context_id":
			t.ContextID = member.Text()
			fallthrough
		default:
			sums.addOther(loose.SumOf(name), member.Sum())
		}
	}
	t.Digests = sums.digests()
	return t
}

func (t *Task) readJSONStatus(status loose.Value, sums *sums) {
	state := status
	for name, member := range status.Members() {
		switch string(name) {
		case "state":
			state = member
		case "timestamp":
			sums[task.PartTimestamp], t.Timestamp = member.Sum(), parseZonedTime(member.Text())
		case "message", "update":
			sums[task.PartMessage] += member.Sum()
		default:
			sums.addOther(loose.SumOf(name).Then(taskStatus), member.Sum())
		}
	}
	t.State = cmp.Or(t.State, stateNamed(state.Text()))
}

// parseZonedTime parses a timestamp, or returns zero if it has no time zone. Guessing the
// zone could be wrong by hours.
func parseZonedTime(text string) task.Time {
	text = strings.ToUpper(strings.Replace(text, " ", "T", 1))
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05Z0700"} {
		if t, err := time.Parse(layout, text); err == nil {
			return max(task.At(t), 0)
		}
	}
	return 0
}
