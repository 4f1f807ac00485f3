package httpapi

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/useby/useby/shared/api"
	"github.com/useby/useby/shared/policy"
)

func TestAQueryIsReadIntoAFilter(t *testing.T) {
	var got listQuery
	err := DecodeQuery("open=true&cancelWithin=1h30m&label=b%3D&label=a=1=2", &got)
	want := api.Filter{Open: true, CancelWithin: policy.Duration(90 * time.Minute), Labels: api.Labeled("a=1=2", "b=")}
	if err != nil || got.Filter != want {
		t.Errorf("got %+v and error %v, want %+v", got.Filter, err, want)
	}
}

func TestAValueThatWouldLeaveAFilterUnsetIsRefused(t *testing.T) {
	for query, want := range map[string]string{
		"open=false":          "can only be true",
		"attention":           "can only be true",
		"open=true&open=true": "is given twice",
		"cancelWithin=0s":     "is zero",
		"cancelWithin=":       "cancelWithin",
		"closedWithin=-1h":    "closedWithin",
		"closedWithin=60":     "closedWithin",
		"label=a=1&label=b":   `"b" is not KEY=VALUE`,
		"referenceTaskId=":    "is empty",
		"label=":              "is not KEY=VALUE",
	} {
		if err := DecodeQuery(query, new(listQuery)); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: got error %v, want one with %q", query, err, want)
		}
	}
}
