package emf

import (
	"bytes"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/useby/useby/internal/core/metrics"
)

func TestEachMeasurementIsALineInTheEmbeddedFormat(t *testing.T) {
	var out bytes.Buffer
	sink := Sink{Log: slog.New(slog.NewJSONHandler(&out, nil)), Stack: "prod", Now: func() time.Time { return time.UnixMilli(7000) }}
	sink.Count(metrics.Expired, 3)
	sink.CancelLag(1500 * time.Millisecond)

	const head = `"_aws":{"Timestamp":7000,"CloudWatchMetrics":[{"Namespace":"useby","Dimensions":[["Stack"]],"Metrics":`
	lines := strings.Split(strings.TrimSpace(out.String()), "\n")
	for i, want := range []string{
		`"Stack":"prod","Expired":3,` + head + `[{"Name":"Expired","Unit":"Count"}]}]}}`,
		`"Stack":"prod","CancelLag":1500,` + head + `[{"Name":"CancelLag","Unit":"Milliseconds"}]}]}}`,
	} {
		if !strings.HasSuffix(lines[i], want) {
			t.Errorf("got  %s\nwant %s", lines[i], want)
		}
	}
}
