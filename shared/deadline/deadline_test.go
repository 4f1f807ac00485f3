package deadline_test

import (
	"context"
	"encoding/json"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/useby/useby/shared/api"
	"github.com/useby/useby/shared/deadline"
	"github.com/useby/useby/shared/policy"
)

var noon = time.Date(2030, 1, 2, 12, 0, 0, 0, time.UTC)

func TestRead(t *testing.T) {
	for value, c := range map[string]struct {
		want  time.Time
		fault string
	}{
		`null`:                                 {},
		`{"usefulBy": "2030-01-02T12:00:00Z"}`: {want: noon},
		`{"parent": {"agent": "a", "taskId": "t"}}`:         {},
		`{"usefulBy": "2030-01-02T12:00:00Z", "parent": 7}`: {want: noon},
		`{"usefulBy": "2030-01-02t12:00:00z", "later": 1}`:  {want: noon},
		`{"usefulBy": "2030-01-02 14:00:00.000000+02:00"}`:  {want: noon},
		`{"usefulBy": "2030-01-02T12:00:00"}`:               {fault: "with a zone"},
		`{"usefulBy": "2030-01-02"}`:                        {fault: "with a zone"},
		`{"usefulBy": "90s"}`:                               {fault: "with a zone"},
		`{"usefulBy": "0001-01-01T00:00:00Z"}`:              {fault: "plausible"},
		`{"usefulBy": "1970-01-22T21:59:45Z"}`:              {fault: "plausible"},
		`{"usefulBy": "9999-12-31T00:00:00Z"}`:              {fault: "plausible"},
		`{"usefulBy": 1893585600}`:                          {fault: "not of the form"},
		`{"useful_by": "2030-01-02T12:00:00Z"}`:             {fault: "not of the form"},
		`"2030-01-02T12:00:00Z"`:                            {fault: "not of the form"},
		`{"usefulBy": "` + strings.Repeat("x", 999) + `"}`:  {fault: "with a zone"},
	} {
		var metadata map[string]any
		if err := json.Unmarshal([]byte(`{"urn:useby:deadline:v1": `+value+`}`), &metadata); err != nil {
			t.Fatal(err)
		}
		got, err := deadline.Read(metadata)
		if !got.Equal(c.want) || (err != nil) != (c.fault != "") || err != nil && (!strings.Contains(err.Error(), c.fault) || len(err.Error()) > 120) {
			t.Errorf("%.60s: got %v, %v", value, got, err)
		}
	}
}

func TestStampCopiesAndNeverRoundsDown(t *testing.T) {
	message := &a2a.Message{Metadata: map[string]any{"mine": 1}, Extensions: []string{"urn:mine"}}
	stamped := deadline.Stamp(deadline.Stamp(message, noon), noon.Add(time.Nanosecond).In(time.FixedZone("", 3600)))
	const want = `{"mine":1,"urn:useby:deadline:v1":{"usefulBy":"2030-01-02T12:00:00.001Z"}}`
	if got, _ := json.Marshal(stamped.Metadata); string(got) != want || !reflect.DeepEqual(stamped.Extensions, []string{"urn:mine", deadline.URI}) {
		t.Errorf("got %s, %v", got, stamped.Extensions)
	}
	if cleared := deadline.Stamp(stamped, time.Time{}); !reflect.DeepEqual(cleared, message) || len(message.Metadata) != 1 {
		t.Errorf("cleared, it is %+v, and the original is %+v", cleared, message)
	}
}

func TestAContextsOwnDeadlineIsNotAUseByTime(t *testing.T) {
	ctx, stop := context.WithDeadline(t.Context(), noon)
	defer stop()
	if got, ok := deadline.FromContext(ctx); ok {
		t.Errorf("got %v", got)
	}
	if got, ok := deadline.FromContext(deadline.NewContext(deadline.NewContext(ctx, noon), time.Time{})); ok {
		t.Errorf("after it was freed, got %v", got)
	}
}

func TestAPolicySurvivesACard(t *testing.T) {
	want := api.PublishedPolicy{Name: "fresh", Revision: "r", Description: []string{"Words."}, Clocks: policy.Builtin()["fresh"].Clocks, Shadow: true}
	cardOf := func(extensions ...a2a.AgentExtension) *a2a.AgentCard {
		return &a2a.AgentCard{Capabilities: a2a.AgentCapabilities{Extensions: extensions}}
	}
	other := a2a.AgentExtension{URI: "urn:other", Params: map[string]any{"durable": true}}
	if got, ok := deadline.FromCard(cardOf(other, deadline.Extension(want))); !ok || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %t", got, ok)
	}
	malformed := a2a.AgentExtension{URI: deadline.URI, Params: map[string]any{"clocks": 3, "name": "n"}}
	for _, card := range []*a2a.AgentCard{nil, cardOf(other), cardOf(a2a.AgentExtension{URI: deadline.URI}), cardOf(malformed)} {
		if got, ok := deadline.FromCard(card); ok || got.Name != "" {
			t.Errorf("%+v: got %+v", card, got)
		}
	}
}
