package deadline_test

import (
	"context"
	"encoding/json"
	"fmt"
	"reflect"
	"testing"
	"time"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/useby/useby/shared/api"
	"github.com/useby/useby/shared/deadline"
)

var planner = api.Parent{Agent: "planner", TaskID: "7f3c", Tenant: "acme"}

func TestReadParent(t *testing.T) {
	for value, c := range map[string]struct {
		want      api.Parent
		malformed bool
	}{
		`null`:                                 {},
		`"text"`:                               {},
		`{"usefulBy": "2030-01-02T12:00:00Z"}`: {},
		`{"parent": null}`:                     {},
		`{"parent": {"agent": "planner", "taskId": "7f3c", "tenant": "acme", "id": "x"}}`: {want: planner},
		`{"parent": {"agent": "a", "taskId": "t", "tenant": null}, "usefulBy": 7}`:        {want: api.Parent{Agent: "a", TaskID: "t"}},
		`{"parent": {"agent": "a", "taskId": "t", "tenant": 7}}`:                          {malformed: true},
		`{"parent": {"agent": "a", "task_id": "t"}}`:                                      {malformed: true},
		`{"parent": {"taskId": "t"}}`:                                                     {malformed: true},
		`{"parent": "7f3c"}`:                                                              {malformed: true},
	} {
		var metadata map[string]any
		if err := json.Unmarshal([]byte(`{"urn:useby:deadline:v1": `+value+`}`), &metadata); err != nil {
			t.Fatal(err)
		}
		if got, err := deadline.ReadParent(metadata); got != c.want || (err != nil) != c.malformed {
			t.Errorf("%s: got %+v, %v", value, got, err)
		}
	}
}

func TestAParentAndATimeShareAMessage(t *testing.T) {
	message := &a2a.Message{Metadata: map[string]any{"mine": 1}, Extensions: []string{"urn:mine"}}
	timed, linked := deadline.Stamp(message, noon), deadline.StampParent(message, planner)
	both := deadline.StampParent(timed, planner)
	if got, _ := deadline.ReadParent(both.Metadata); got != planner {
		t.Errorf("the parent is %+v", got)
	}
	for name, pair := range map[string][2]*a2a.Message{
		"in the other order":     {deadline.Stamp(linked, noon), both},
		"without the parent":     {deadline.StampParent(both, api.Parent{}), timed},
		"with nothing left":      {deadline.StampParent(linked, api.Parent{}), message},
		"freed by the zero time": {deadline.Stamp(both, time.Time{}), message},
		"its own parent stays":   {deadline.StampParentFrom(deadline.WithParent(t.Context(), api.Parent{Agent: "a", TaskID: "t"}), linked), linked},
		"no parent to pass on":   {deadline.StampParentFrom(t.Context(), timed), timed},
		"a follow-up gets none":  {deadline.StampParentFrom(deadline.WithParent(t.Context(), planner), &a2a.Message{TaskID: "t"}), {TaskID: "t"}},
	} {
		if !reflect.DeepEqual(pair[0], pair[1]) {
			t.Errorf("%s: got %+v, want %+v", name, pair[0], pair[1])
		}
	}
}

func TestWhatAContextPassesOn(t *testing.T) {
	ctx := deadline.WithParent(deadline.NewContext(t.Context(), noon), planner)
	for want, ctx := range map[string]context.Context{
		"deadline true, parent true":   deadline.NewContext(ctx, noon.Add(time.Hour)),
		"deadline true, parent false":  deadline.WithoutParent(ctx),
		"deadline false, parent false": deadline.NewContext(ctx, time.Time{}),
	} {
		_, timed := deadline.FromContext(ctx)
		_, linked := deadline.ParentFromContext(ctx)
		if got := fmt.Sprintf("deadline %t, parent %t", timed, linked); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
