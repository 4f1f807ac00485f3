package cli

import (
	"context"
	"encoding/csv"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/useby/useby/internal/testkit/fakeathena"
	"github.com/useby/useby/internal/testkit/localaws/moto"
)

// useFakeAWS sends all of the test's AWS calls to a handler on loopback.
func useFakeAWS(t *testing.T, handler http.Handler) {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "AWS_") || strings.HasPrefix(name, "USEBY_") {
			t.Setenv(name, "")
		}
	}
	for name, value := range map[string]string{
		"AWS_ENDPOINT_URL": server.URL, "AWS_REGION": moto.Region, "AWS_EC2_METADATA_DISABLED": "true",
		"AWS_ACCESS_KEY_ID": moto.AccessKey, "AWS_SECRET_ACCESS_KEY": moto.SecretKey,
		"AWS_CONFIG_FILE": os.DevNull, "AWS_SHARED_CREDENTIALS_FILE": os.DevNull,
	} {
		t.Setenv(name, value)
	}
}

func useFakeAthena(t *testing.T, athena *fakeathena.Athena) {
	useFakeAWS(t, athena)
	t.Setenv("USEBY_WORKGROUP", "group")
	t.Setenv("USEBY_DATABASE", "logs")
}

func TestQueryPagesAndKeepsTextAsText(t *testing.T) {
	reasons := []string{"=1+1", " @SUM(A1)", "-2", "007", "\tx", `a;"=b"`, "red\x1b[31m\n"}
	answer := fakeathena.Answer{Columns: []fakeathena.Column{{Name: "n", Type: "bigint"}, {Name: "reason", Type: "varchar"}}, Rows: [][]*string{{nil, nil}}}
	for i := range 120 {
		answer.Rows = append(answer.Rows, []*string{new(strconv.Itoa(-i)), &reasons[i%len(reasons)]})
	}
	useFakeAthena(t, &fakeathena.Athena{Answer: func(fakeathena.Query) fakeathena.Answer { return answer }})

	execute(t, nil, "query", "renewal-reasons").want(0, "N     REASON", `red\x1b[31m\n`, "-119", "121 rows from the last 30 days; Athena scanned 2.5 MB.")

	type row struct {
		N      *int
		Reason *string
	}
	rows := decode[struct{ Rows []row }](execute(t, nil, "query", "renewal-reasons", "--json").want(0)).Rows
	if len(rows) != 121 || rows[0] != (row{}) || *rows[7].N != -6 || *rows[7].Reason != reasons[6] {
		t.Errorf("got %+v", rows)
	}

	records, err := csv.NewReader(strings.NewReader(execute(t, nil, "query", "renewal-reasons", "--csv").want(0).out)).ReadAll()
	want := [][]string{
		{"n", "reason"}, {"", ""}, {"0", "'=1+1"}, {"-1", "' @SUM(A1)"}, {"-2", "'-2"}, {"-3", "'007"}, {"-4", `'\tx`}, {"-5", `a;"=b"`}, {"-6", `red\x1b[31m\n`},
	}
	if err != nil || len(records) != 122 || !slices.EqualFunc(records[:len(want)], want, slices.Equal) {
		t.Errorf("got %q, %v", records, err)
	}
}

func TestQueryValuesAreParametersOrDates(t *testing.T) {
	asked := make(chan fakeathena.Query, 1)
	useFakeAthena(t, &fakeathena.Athena{Answer: func(q fakeathena.Query) fakeathena.Answer {
		asked <- q
		return fakeathena.Answer{Columns: []fakeathena.Column{{Name: "at", Type: "varchar"}}}
	}})
	execute(t, nil, "query", "context-history", "--context-id", "o'brien' OR ''='", "--until", "2026-03-31", "--workgroup", "other").want(0, "0 rows;")
	q := <-asked
	if !slices.Equal(q.ExecutionParameters, []string{`'o''brien'' OR ''''='''`}) || strings.Contains(q.QueryString, "brien") ||
		!strings.Contains(q.QueryString, "dt >= '2026-03-02' AND dt <= '2026-03-31'") || q.WorkGroup != "other" || q.QueryExecutionContext.Database != "logs" {
		t.Errorf("got %+v", q)
	}

	execute(t, nil, "query", "durations", "--sql").want(0, "FROM outcomes")
	execute(t, nil, "query").want(exitUsage, "expiry-rate")
	execute(t, nil, "query", "expiry_rate").want(exitUsage, `"expiry-rate"`)
	execute(t, nil, "query", "context-history").want(exitUsage, "needs --context-id")
	execute(t, nil, "query", "durations", "--context-id", "c").want(exitUsage, "leave --context-id out")
	execute(t, nil, "query", "durations", "--json", "--csv").want(exitUsage, "only one of")
	execute(t, nil, "query", "durations", "--since", "2026-03-02' OR '").want(exitUsage, "--since")
	if len(asked) > 0 {
		t.Errorf("a refused command ran %+v", <-asked)
	}
}

func TestAQueryThatDoesNotSucceed(t *testing.T) {
	for state, want := range map[string]string{"FAILED": "failed: the cause", "CANCELLED": "ask for fewer days"} {
		useFakeAthena(t, &fakeathena.Athena{Answer: func(fakeathena.Query) fakeathena.Answer { return fakeathena.Answer{State: state, Reason: "the cause"} }})
		execute(t, nil, "query", "durations").want(exitFailed, want)
	}

	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	athena := &fakeathena.Athena{Answer: func(fakeathena.Query) fakeathena.Answer { return fakeathena.Answer{State: "RUNNING"} }, Polled: func(string) { interrupt() }}
	useFakeAthena(t, athena)
	quiet := &stdio{out: &styledWriter{to: io.Discard}, err: &styledWriter{to: io.Discard}, now: time.Now}
	if status := run(ctx, quiet, []string{"query", "durations"}); status != exitInterrupted || !athena.Stopped() {
		t.Errorf("exit status %d; stopped: %t", status, athena.Stopped())
	}
}
