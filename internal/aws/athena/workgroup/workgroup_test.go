package workgroup

import (
	"net/http/httptest"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"

	"github.com/useby/useby/internal/testkit/fakeathena"
)

func TestAQueryIsRepeatedOnlyIfAFileHasGone(t *testing.T) {
	defer func(waits []time.Duration) { retryWaits = waits }(retryWaits)
	retryWaits = []time.Duration{0, 0}
	const gone = "HIVE_CURSOR_ERROR: com.amazonaws.services.s3.model.AmazonS3Exception: The specified key does not exist"
	for _, c := range []struct {
		reason         string
		failures, runs int
	}{{gone, 2, 3}, {gone, 3, 3}, {"HIVE_BAD_DATA", 1, 1}} {
		runs := 0
		server := httptest.NewServer(&fakeathena.Athena{Answer: func(fakeathena.Query) fakeathena.Answer {
			if runs++; runs <= c.failures {
				return fakeathena.Answer{State: "FAILED", Reason: c.reason}
			}
			return fakeathena.Answer{Columns: []fakeathena.Column{{Name: "n", Type: "bigint"}}}
		}})
		cfg := aws.Config{Region: "us-east-1", BaseEndpoint: &server.URL, Credentials: credentials.NewStaticCredentialsProvider("local", "local", "")}
		_, err := Run(t.Context(), cfg, Location{"group", "logs"}, "SELECT 1", nil)
		if server.Close(); runs != c.runs || (err == nil) != (runs > c.failures) {
			t.Errorf("%+v: ran %d times, and got %v", c, runs, err)
		}
	}
}
