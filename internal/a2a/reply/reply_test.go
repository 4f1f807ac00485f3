package reply

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"time"

	pb03 "github.com/a2aproject/a2a-go/a2apb"
	pb10 "github.com/a2aproject/a2a-go/v2/a2apb/v1"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/structpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/useby/useby/internal/core/task"
	"github.com/useby/useby/shared/api"
)

func withState(state string) string { return `{"id":"t1","status":{"state":` + state + `}}` }

// with is a working task that has one more member.
func with(member string) string { return `{` + member + `,"id":"t1","status":{"state":"working"}}` }

// states holds replies and the state of task t1 that each shows, if any.
var states = map[string]api.State{
	withState(`"TASK_STATE_INPUT_REQUIRED"`): api.StateInputRequired,
	withState(`"input-required"`):            api.StateInputRequired,
	withState(`"auth_required"`):             api.StateAuthRequired,
	withState(`"TASK_STATE_CANCELLED"`):      api.StateCanceled,
	withState(`"cancelled"`):                 api.StateCanceled,
	withState(`"Canceled"`):                  api.StateCanceled,
	withState(`"TaskState.failed"`):          api.StateFailed,
	withState(`"rejected"`):                  api.StateRejected,
	withState(`"submitted"`):                 api.StateSubmitted,
	withState(`3`):                           api.StateCompleted,
	withState(`"TASK_STATE_UNSPECIFIED"`):    "",
	withState(`"unknown"`):                   "",
	withState(`"done"`):                      "",
	withState(`0`):                           "",
	withState(`9`):                           "",
	withState(`null`):                        "",
	withState(`["completed"]`):               "",

	`{"jsonrpc":"2.0","id":"r","error":null,"result":` + withState(`"working"`) + `}`: api.StateWorking,
	`{"result":{"task":` + withState(`"working"`) + `}}`:                              api.StateWorking,
	"\ufeff \n" + `{"id":"t\u0031","status":"working"}` + "\n":                        api.StateWorking,
	`{"jsonrpc":"2.0","id":"t1","status":"completed","result":null}`:                  "",
	`{"status":{"state":"completed"}}`:                                                "",
	`{"id":"t1","status":{"state":"completed"},"artifacts":[`:                         "",
	withState(`"working"`) + withState(`"completed"`):                                 "",
	`null`: "", `{}`: "", `[]`: "", ``: "",

	with(`"metadata":{"score":NaN,"best":-Infinity,"n":1e999}`):                      api.StateWorking,
	with(`"history":[{"role":"robot","parts":[{"kind":"hologram"}]},7,null]`):        api.StateWorking,
	with(`"artifacts":"none","contextId":{}`):                                        api.StateWorking,
	with("\"artifacts\":[\"\xff\n\\ud800\\x\"]"):                                     api.StateWorking,
	with(`"artifacts":` + strings.Repeat("[", 20_000) + strings.Repeat("]", 20_000)): api.StateWorking,
	with(`"metadata":{"id":"t2","status":{"state":"completed"}}`):                    api.StateWorking,
	with(`"note":"\\\",\"status\":{\"state\":\"completed\"}}"`):                      api.StateWorking,
	with(`"result":{"id":"t2","status":"completed"},"error":"a tool failed"`):        api.StateWorking,
}

func TestOnlyTheIDAndStateDecideWhetherATaskIsRead(t *testing.T) {
	for body, want := range states {
		got, ok := JSON{}.Task([]byte(body))
		if ok != (want != "") || ok && (got.ID != "t1" || got.State != want || JSONError(200, []byte(body)) != "") {
			t.Errorf("%.200q: got %+v, %t; want %q", body, got, ok, want)
		}
	}
}

func snapshot(t *testing.T, status, artifacts string) task.Snapshot {
	t.Helper()
	got, ok := JSON{}.Task([]byte(`{"id":"t1","context_id":"c1","status":{"state":"working"` + status + `},"artifacts":` + artifacts + `}`))
	if !ok || got.ContextID != "c1" {
		t.Fatalf("%s and %s: got %+v", status, artifacts, got)
	}
	return got.Snapshot
}

func TestOnlyATimestampWithAZoneDatesATask(t *testing.T) {
	noon := task.At(time.Date(2026, 1, 2, 12, 0, 0, 250e6, time.UTC))
	for stamp, want := range map[string]task.Time{
		`"2026-01-02T12:00:00.250Z"`:         noon,
		`"2026-01-02 14:00:00.250000+02:00"`: noon,
		`"2026-01-02T07:00:00.25-0500"`:      noon,
		`"2026-01-02T12:00:00.250000"`:       0,
		`"0001-01-01T00:00:01Z"`:             0,
		`"just now"`:                         0,
		`1767355200`:                         0,
	} {
		if got := snapshot(t, `,"timestamp":`+stamp, "null"); got.Timestamp != want || len(got.Digests[task.PartTimestamp]) != 8 {
			t.Errorf("%s: got %+v, want %s", stamp, got, want)
		}
	}
}

func TestDigestsChangeWithTheTaskAndNotWithItsFormatting(t *testing.T) {
	// Each group spells one task, as its status's members and its artifacts.
	groups := [][][2]string{
		{{``, `null`}, {`,"message":null,"timestamp":""`, `[ ]`}},
		{{`,"timestamp":"2026-01-02T12:00:00"`, `null`}},
		{{`,"timestamp":"2026-01-02T12:00:01"`, `null`}},
		{{`,"message":{"a":"x","b":"y"}`, `null`}, {`,"message":{ "b": "y", "c": null, "a": "x" }`, `null`}},
		{{`,"message":{"a":"y","b":"x"}`, `null`}},
		{{``, `[{"id":1,"parts":[{"text":"12","kind":"text"}]}]`}, {``, `[{"parts":[{"kind":"text","text":"12"}],"id":1}]`}},
		{{``, `[{"id":1,"parts":[{"text":"21","kind":"text"}]}]`}},
		{{``, `[{"id":1,"parts":["a","b"]}]`}},
		{{``, `[{"id":1,"parts":["b","a"]}]`}},
		{{``, `[{"id":1,"parts":["a","b","b"]}]`}},
		{{``, `[{"id":1,"parts":[["a"],"b"]}]`}},
	}
	seen := map[task.Digests]int{}
	for i, group := range groups {
		for _, spelling := range group {
			got := snapshot(t, spelling[0], spelling[1]).Digests
			if first, met := seen[got]; met && first != i || got != snapshot(t, group[0][0], group[0][1]).Digests {
				t.Errorf("%v looks like %+v", spelling, got)
			}
			seen[got] = i
		}
	}
	if got := snapshot(t, ``, `[]`); got.Digests.Diff(task.Digests{}).String() != "other" {
		t.Errorf("a bare task looks like %+v", got)
	}
}

func TestEveryChangeShowsInItsPart(t *testing.T) {
	read := func(status, members string) task.Digests {
		got, _ := JSON{}.Task([]byte(`{"id":"t1","status":{"state":"working"` + status + `}` + members + `}`))
		return got.Digests
	}
	for _, c := range []struct{ status, members, want string }{
		{`,"timestamp":"#"`, ``, "timestamp"},
		{`,"message":{"messageId":"#"}`, ``, "message"},
		{`,"update":{"messageId":"#"}`, ``, "message"},
		{``, `,"history":[{"messageId":"#"}]`, "history"},
		{``, `,"metadata":{"percent":#}`, "metadata"},
		{``, `,"artifacts":[{"url":"#"}]`, "artifacts"},
		{``, `,"generation":#`, "other"},
		{``, `,"timeline":[{"text":"#"}]`, "other"},
		{``, `,"a#":true`, "other"},
		{`,"progress":#`, ``, "other"},
	} {
		version := func(n string) task.Digests {
			return read(strings.ReplaceAll(c.status, "#", n), strings.ReplaceAll(c.members, "#", n))
		}
		if got := version("1").Diff(version("2")).String(); got != c.want {
			t.Errorf("%s%s changed %q, want %q", c.status, c.members, got, c.want)
		}
	}
	if all, one := read(``, `,"history":[{"messageId":"1"},{"messageId":"2"}]`), read(``, `,"history":[{"messageId":"2"}]`); all != one {
		t.Errorf("the length of the history turned %q into %q", one, all)
	}
	if a, b := read(``, `,"a":1,"b":2,"c":null,"d":[]`), read(``, `,"b":2,"a":1`); a != b {
		t.Errorf("the spelling of unknown fields turned %q into %q", a, b)
	}

	bare, _ := proto.Marshal(&pb10.Task{Id: "t1", Status: &pb10.TaskStatus{State: pb10.TaskState_TASK_STATE_WORKING}})
	more := func(fields *pb10.Task) []byte { data, _ := proto.Marshal(fields); return data }
	for want, extra := range map[string][]byte{
		"history":  more(&pb10.Task{History: []*pb10.Message{{MessageId: "m"}}}),
		"metadata": more(&pb10.Task{Metadata: &structpb.Struct{Fields: map[string]*structpb.Value{"percent": structpb.NewNumberValue(40)}}}),
		"other":    protowire.AppendVarint(protowire.AppendTag(nil, 99, protowire.VarintType), 7),
	} {
		for _, format := range []Proto{task10, task03} {
			before, _ := format.Task(bare)
			if after, _ := format.Task(slices.Concat(bare, extra)); after.Digests.Diff(before.Digests).String() != want {
				t.Errorf("over gRPC, %s turned %q into %q", want, before.Digests, after.Digests)
			}
		}
	}
}

// Digests are stored. A release that changed them would restart every clock that
// waits for progress.
func TestDigestsStayTheSameFromReleaseToRelease(t *testing.T) {
	got := snapshot(t, `,"timestamp":"2026-01-02T12:00:00Z","message":{"parts":[{"text":"which?"}]}`, `[{"parts":[{"text":"a"}]}]`)
	if want := (task.Digests{"vHpAzhdA", "EGJ76uC-", "", "", "dCKRUO_D", "tkGVeI9J"}); got.Digests != want {
		t.Errorf("got %q, want %q", got.Digests, want)
	}
}

var (
	task10 = Proto{Schema: (*pb10.Task)(nil).ProtoReflect().Descriptor()}
	task03 = Proto{Schema: (*pb03.Task)(nil).ProtoReflect().Descriptor()}
	page10 = Proto{Schema: (*pb10.ListTasksResponse)(nil).ProtoReflect().Descriptor()}
)

// encoded is a task with maps in it, whose entries Go writes in a new order each time.
func encoded(t testing.TB, text string) []byte {
	fields := map[string]*structpb.Value{}
	for _, key := range strings.Fields("a b c d e f g h") {
		fields[key] = structpb.NewNumberValue(1)
	}
	body, err := proto.Marshal(&pb10.Task{
		Id: "t1", ContextId: "c1",
		Status: &pb10.TaskStatus{
			State: pb10.TaskState_TASK_STATE_AUTH_REQUIRED, Timestamp: timestamppb.New(time.UnixMilli(1767355200250)),
			Message: &pb10.Message{Metadata: &structpb.Struct{Fields: fields}},
		},
		Artifacts: []*pb10.Artifact{{Name: text, Metadata: &structpb.Struct{Fields: fields}}},
	})
	if err != nil {
		t.Fatal(err)
	}
	return body
}

func TestProto(t *testing.T) {
	first, ok := task10.Task(encoded(t, "12"))
	if !ok || first.ID != "t1" || first.ContextID != "c1" || first.State != api.StateAuthRequired || first.Timestamp != 1767355200250 {
		t.Fatalf("got %+v", first)
	}
	for range 20 {
		if again, _ := task10.Task(encoded(t, "12")); again != first {
			t.Fatalf("an unchanged task went from %+v to %+v", first, again)
		}
	}
	notUTF8 := bytes.Replace(encoded(t, "~~"), []byte("~~"), []byte("\xff\xff"), 1)
	for _, body := range [][]byte{encoded(t, "21"), notUTF8} {
		if got, ok := task10.Task(body); !ok || got.Digests.Diff(first.Digests).String() != "artifacts" {
			t.Errorf("another artifact turned %+v into %+v", first, got)
		}
	}
	if got, ok := task10.Task(notUTF8[:len(notUTF8)-1]); ok {
		t.Errorf("a message cut short was read as %+v", got)
	}
}

func TestErrors(t *testing.T) {
	for _, c := range []struct {
		status int
		body   string
		want   Error
	}{
		{200, `{"jsonrpc":"2.0","id":null,"error":{"code":"-32001"}}`, TaskNotFound},
		{200, `{"result":null,"error":{"code":-32002}}`, TaskNotCancelable},
		{200, `{"error":"Task not found"}`, TaskNotFound},
		{200, `{"error":"no luck"}`, Other},
		{404, `{"error":{"code":404,"status":"NOT_FOUND","details":[{"x":1},{"reason":"TASK_NOT_FOUND"}]}}`, TaskNotFound},
		{404, `{"type":"https://a2a-protocol.org/errors/task-not-found","status":404}`, TaskNotFound},
		{404, `{"detail":"Task 7 does not exist"}`, TaskNotFound},
		{404, `{"error":"unknown task"}`, TaskNotFound},
		{404, `{"code":-32601,"message":"Task not found"}`, MethodNotFound},
		{404, `{"detail":"Not Found"}`, ""},
		{404, `{"error":{"code":404,"status":"NOT_FOUND"}}`, ""},
		{404, `{"message":"Route GET:/v1/tasks/7 not found","error":"Not Found"}`, ""},
		{500, `{"message":"Task table not found"}`, ""},
		{200, `{"error":{"code":-32603,"message":"Task not found: t"}}`, TaskNotFound},
		{200, `{"error":{"code":-32000,"message":"Task with id abc not found"}}`, TaskNotFound},
		{500, `{"detail":"Task 7f3c not found."}`, TaskNotFound},
		{200, `{"error":{"code":-32603,"message":"Task store not found"}}`, InternalError},
		{200, `{"error":{"code":-32603,"message":"Task not found in cache, and the database is down"}}`, InternalError},
		{409, `{"code":-32054,"message":"Session operation in progress, please retry"}`, Busy},
		{200, `{"error":{"code":-32053}}`, Throttled},
		{200, `{"error":{"code":-32602,"message":"Missing required parameter: contextId"}}`, ContextIDRequired},
		{200, `{"error":{"code":-32602,"message":"Missing required parameter: id"}}`, InvalidParams},
		{400, `{"error":{"details":[{"reason":"PUSH_NOTIFICATION_NOT_SUPPORTED"}]}}`, PushNotSupported},
	} {
		if got := JSONError(c.status, []byte(c.body)); got != c.want {
			t.Errorf("%d %s: got %q, want %q", c.status, c.body, got, c.want)
		}
	}
}

func TestPages(t *testing.T) {
	const invalid = -1
	one := withState(`"working"`)
	for body, want := range map[string]int{
		`{"tasks":[` + one + `,null,` + one + `]}`: 2,
		`[` + one + `]`:                 1,
		`{"jsonrpc":"2.0","result":{}}`: 0,
		`{"tasks":null,"totalSize":0}`:  0,
		`{"jsonrpc":"2.0"}`:             invalid,
		`{"tasks":"many"}`:              invalid,
		`{"message":"hello"}`:           invalid,
		one:                             invalid,
	} {
		if got, ok := (JSON{}).Page([]byte(body)); ok != (want != invalid) || ok && len(got.Tasks) != want {
			t.Errorf("%s: got %+v, %t", body, got, ok)
		}
	}
}

// FuzzReaders gives every reader the same bytes. None may panic or make up a state,
// and a reply that encoding/json can read must mean the same when it is indented.
func FuzzReaders(f *testing.F) {
	for body := range states {
		if len(body) < 1000 {
			f.Add([]byte(body))
		}
	}
	f.Add(encoded(f, "text"))
	f.Add([]byte(`{"url":"/a","supportedInterfaces":[{"url":"/b"}],"error":{"code":-32001,"details":[{"reason":"x"}]}}`))
	f.Fuzz(func(t *testing.T, body []byte) {
		for _, format := range []Format{JSON{}, task10, task03} {
			if got, ok := format.Task(body); ok && (got.ID == "" || !slices.Contains(statesByNumber[1:], got.State) || got.Timestamp < 0) {
				t.Errorf("%T read %+v", format, got)
			}
		}
		JSON{}.Page(body)
		page10.Page(body)
		JSONError(404, body)
		ReadCard(body)

		var indented bytes.Buffer
		if json.Indent(&indented, body, "", "\t") == nil && bytes.Count(body, []byte("["))+bytes.Count(body, []byte("{")) < 100 {
			before, _ := JSON{}.Task(body)
			if after, _ := (JSON{}).Task(indented.Bytes()); after.Digests != before.Digests || after.State != before.State || after.ID != before.ID {
				t.Errorf("white space turned %+v into %+v", before, after)
			}
		}
	})
}

func BenchmarkTask(b *testing.B) {
	for name, artifacts := range map[string]string{
		"usual":                   `[{"artifactId":"a","parts":[{"text":"so far"}]}]`,
		"5 MB of text":            `["` + strings.Repeat("x", 5e6) + `"]`,
		"16 MiB of small numbers": `[` + strings.Repeat("1,", 8<<20) + `1]`,
	} {
		body := []byte(`{"jsonrpc":"2.0","id":"r","result":` + with(`"artifacts":`+artifacts) + `}`)
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if _, ok := (JSON{}).Task(body); !ok || JSONError(200, body) != "" {
					b.Fatal("not read")
				}
			}
		})
	}
}
