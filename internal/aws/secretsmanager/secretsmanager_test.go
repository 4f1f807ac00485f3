package secretsmanager

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
)

func TestSecret(t *testing.T) {
	cases := map[string]struct {
		status              int
		body, want, wantErr string
	}{
		"text":    {status: 200, body: `{"SecretString":"value\n"}`, want: "value"},
		"binary":  {status: 200, body: `{"SecretBinary":"dmFsdWU="}`, want: "value"},
		"json":    {status: 200, body: `{"SecretString":"{\"token\":\"value\"}"}`, wantErr: "write json#token"},
		"empty":   {status: 200, body: `{"SecretString":" "}`, wantErr: "is empty"},
		"missing": {status: 400, body: `{"__type":"ResourceNotFoundException"}`, wantErr: "create it"},
		"denied":  {status: 400, body: `{"__type":"AccessDeniedException"}`, wantErr: "secretsmanager:GetSecretValue"},
		"deleted": {status: 400, body: `{"__type":"InvalidRequestException"}`, wantErr: "InvalidRequestException"},
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var request struct{ SecretID string }
		_ = json.NewDecoder(r.Body).Decode(&request)
		w.WriteHeader(cases[request.SecretID].status)
		_, _ = io.WriteString(w, cases[request.SecretID].body)
	}))
	defer server.Close()
	source := New(aws.Config{
		Region: "eu-west-1", BaseEndpoint: &server.URL, Credentials: credentials.NewStaticCredentialsProvider("test", "test", ""),
	})

	for name, c := range cases {
		got, err := source.Secret(t.Context(), name)
		if got != c.want || (err != nil) != (c.wantErr != "") || err != nil && !strings.Contains(err.Error(), c.wantErr) {
			t.Errorf("%s: got %q, %v", name, got, err)
		}
	}
	if got, err := source.Secret(t.Context(), "json#token"); got != "value" || err != nil {
		t.Errorf("with a key: got %q, %v", got, err)
	}
}
