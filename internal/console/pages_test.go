package console_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/useby/useby/internal/input/strictjson"
	"github.com/useby/useby/shared/api"
)

func TestTheFormHasEveryFilter(t *testing.T) {
	f := newFixture(t, "")
	for _, name := range strictjson.FieldsOf(reflect.TypeFor[api.Filter]()).Names {
		f.want("GET tasks", nil, http.StatusOK, fmt.Sprintf("name=%q", name))
	}
}

func TestABadFilterKeepsItsForm(t *testing.T) {
	f := newFixture(t, "")
	for query, problem := range map[string]string{
		"cancelWithin=soon":         `value="soon"`,
		"agnet=quotes":              `did you mean "agent"`,
		"label=acme":                "is not KEY=VALUE",
		"parent=7f3c":               "is not one of useby's ids",
		"open=true&outcome=expired": "No task can match",
		"cursor=x":                  "is not a nextCursor",
	} {
		f.want("GET tasks?"+query, nil, http.StatusOK, `id="problem"`, `id="filters"`, problem)
	}
	f.want("GET tasks?agent=&label=&open=true", nil, http.StatusOK, "No tasks match")
}

func TestStraySpacesAndQuotesDoNotHideATask(t *testing.T) {
	f := newFixture(t, "")
	task := f.register(api.Registration{Labels: map[string]string{"customer": "acme"}})
	for _, typed := range []string{" %s ", `"%s"`, "`%s`,", "“%s”."} {
		for _, id := range []string{task.ID, task.TaskID} {
			f.want("GET tasks", url.Values{"q": {fmt.Sprintf(typed, id)}}, http.StatusOK, `id="found" href="/console/tasks/`+task.ID)
		}
	}
	for _, typed := range []string{"customer=acme ", " customer = acme"} {
		f.want("GET tasks", url.Values{"label": {typed}}, http.StatusOK, "stray space", `href="/console/tasks?label=customer%3Dacme"`)
	}
	f.want("GET tasks/"+task.TaskID, nil, http.StatusNotFound, "search box")
}

func TestTimesAreInTheReadersZone(t *testing.T) {
	f := newFixture(t, "")
	summer := time.Date(time.Now().Year()+1, time.July, 1, 12, 0, 0, 0, time.UTC)
	task := f.register(api.Registration{UsefulBy: summer})
	for zone, want := range map[string]string{"Asia/Kolkata": "17:30:00", "Europe/London": "13:00:00", "Mars/Olympus": "12:00:00", "../etc/passwd": "12:00:00"} {
		r := f.request("GET tasks/"+task.ID, nil)
		r.Header.Set("Useby-Time-Zone", zone)
		if part := f.serve(r, http.StatusOK).Body.String(); !strings.Contains(part, `12:00:00 UTC">`+summer.Format("Mon 2 Jan 2006 ")+want) {
			t.Errorf("in %s, the use-by time is not %s:\n%s", zone, want, part)
		}
	}
}

// summarising makes the API answer each summary of open tasks with this one.
func (f *fixture) summarising(summary api.Summary) {
	f.transport = transportFunc(func(r *http.Request) (*http.Response, error) {
		if r.URL.Path != "/v1/summary" || r.URL.Query().Has("outcome") {
			return http.DefaultTransport.RoundTrip(r)
		}
		reply := httptest.NewRecorder()
		err := json.NewEncoder(reply).Encode(summary)
		return reply.Result(), err
	})
}

func TestAPageSaysWhatItLeavesOut(t *testing.T) {
	f := newFixture(t, "")
	_, err := f.api.Pause(t.Context(), "quotes", api.Why{})
	f.check(err)
	at := time.Date(2030, 1, 31, 12, 0, 0, 0, time.UTC)
	f.summarising(api.Summary{At: at, Read: 10_000, Truncated: true, CompleteUntil: at.Add(time.Minute)})
	for _, line := range []string{"GET ", "GET tasks?open=true", "GET agents"} {
		part := f.want(line, nil, http.StatusOK, "only the 10,000", "No other task will be cancelled before", ">17:31:00<")
		for _, claim := range []string{"Nothing needs a person", "No cancel is coming.", "No tasks match", "No open tasks"} {
			if strings.Contains(part, claim) {
				t.Errorf("%s claims: %s", line, claim)
			}
		}
	}
	if part := f.want("GET actions/resume", url.Values{"agent": {"quotes"}}, http.StatusOK, "more may be cancelled"); strings.Contains(part, "No cancels are waiting") {
		t.Error("the preview claims that no cancels are waiting")
	}
}

func TestAPageThatReadsMoreIsUpdatedLessOften(t *testing.T) {
	f := newFixture(t, "")
	f.want("GET agents", nil, http.StatusOK, `data-refresh="3000"`)
	// The fixture allows ten reads a second, and the agent itself takes a few.
	f.summarising(api.Summary{At: time.Now(), Read: 590})
	f.want("GET agents", nil, http.StatusOK, `data-refresh="60000"`)
}
