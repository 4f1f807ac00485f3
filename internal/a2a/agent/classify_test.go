package agent

import (
	"context"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/useby/useby/internal/config"
	"github.com/useby/useby/internal/core/task"
)

func TestEachAnswerHasItsKindOfFault(t *testing.T) {
	type answer struct {
		handler http.HandlerFunc
		want    task.FaultKind
	}
	const rest = `{"id":"t1","status":{"state":"TASK_STATE_CANCELLED"}}`
	each(t, map[string]answer{
		"a task":                        {says(200, working), ""},
		"202 and a task":                {says(202, rest), ""},
		"null":                          {says(200, rpc(`null`)), task.FaultErrorReply},
		"an empty object":               {says(200, rpc(`{}`)), task.FaultErrorReply},
		"no body":                       {says(204, ""), task.FaultErrorReply},
		"an unknown state":              {says(200, rpc(`{"id":"t1","status":{"state":"PRIVATE"}}`)), task.FaultErrorReply},
		"another task":                  {says(200, rpc(`{"id":"PRIVATE","status":{"state":"completed"}}`)), task.FaultErrorReply},
		"a web page":                    {says(200, "<html>PRIVATE</html>"), task.FaultErrorReply},
		"TaskNotCancelable":             {says(200, rpcError(-32002)), task.FaultErrorReply},
		"UnsupportedOperation":          {says(200, rpcError(-32004)), task.FaultErrorReply},
		"an internal error":             {says(500, rpcError(-32603)), task.FaultErrorReply},
		"an error of its own":           {says(200, rpcError(7)), task.FaultErrorReply},
		"a crash":                       {says(500, "NotImplementedError: PRIVATE"), task.FaultErrorReply},
		"a refusal over 0.3 REST":       {says(409, `{"code":-32002,"message":"PRIVATE"}`), task.FaultErrorReply},
		"TaskNotFound":                  {says(200, rpcError(-32001)), task.FaultNotFound},
		"TaskNotFound with 404":         {says(404, rpcError(-32001)), task.FaultNotFound},
		"TaskNotFound over 0.3 REST":    {says(404, `{"code":-32001,"message":"PRIVATE"}`), task.FaultNotFound},
		"a proxy's HTML 404":            {says(404, "<h1>Task not found: PRIVATE</h1>"), task.FaultUnreachable},
		"a gateway's JSON 404":          {says(404, `{"message":"Not Found"}`), task.FaultUnreachable},
		"401":                           {says(401, "PRIVATE"), task.FaultDenied},
		"401 with TaskNotFound's code":  {says(401, rpcError(-32001)), task.FaultDenied},
		"403":                           {says(403, "PRIVATE"), task.FaultDenied},
		"Unauthenticated over JSON-RPC": {says(200, rpcError(-31401)), task.FaultDenied},
		"429":                           {says(429, "PRIVATE"), task.FaultUnreachable},
		"502":                           {says(502, "PRIVATE"), task.FaultUnreachable},
		"503":                           {says(503, rpcError(-32603)), task.FaultUnreachable},
		"504":                           {says(504, "PRIVATE"), task.FaultUnreachable},
		"a redirect loop":               {says(307, "", "Location", "/PRIVATE"), task.FaultUnreachable},
		"a refused connection":          {nil, task.FaultUnreachable},
		"a dropped connection":          {func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }, task.FaultUnreachable},
		"a reply cut short":             {says(200, working, "Content-Length", "9999"), task.FaultUnreachable},
		"silence":                       {hangs, task.FaultTimeout},
	}, func(t *testing.T, n *network, c answer) {
		n.serve("agent", c.handler)
		for _, binding := range []config.Binding{config.JSONRPC, config.REST} {
			for _, version := range versions {
				settings := at(binding, version)
				settings.Endpoint.URL += "?key=PRIVATE"
				began := time.Now()
				_, fault := n.line(settings).CancelTask(t.Context(), t1, expired)
				wantKind(t, fault, c.want)
				if took := time.Since(began); took > timeout {
					t.Errorf("the call took %s", took)
				}
			}
		}
	})
}

func TestAConnectionThatNeverOpensIsNotAHang(t *testing.T) {
	simulate(t, func(t *testing.T, _ *network) {
		p := newPool(t, at(config.JSONRPC, config.Version10), Options{Dial: func(context.Context, string, string) (net.Conn, error) {
			<-t.Context().Done()
			return nil, context.Canceled
		}})
		_, fault := open(t, p).CancelTask(t.Context(), t1, expired)
		wantKind(t, fault, task.FaultUnreachable)
	})
}

func TestACallThatUsebyCutsShortBlamesNobody(t *testing.T) {
	simulate(t, func(t *testing.T, n *network) {
		n.serve("agent", hangs)
		p := n.pool(at(config.JSONRPC, config.Version10), Options{})
		for range 2 * strikesToTrip {
			ctx, stop := context.WithTimeout(t.Context(), time.Second)
			_, fault := open(t, p).CancelTask(ctx, t1, expired)
			stop()
			wantKind(t, fault, task.FaultUnreachable)
		}
	})
}

func TestAnUntrustedCertificateIsNamed(t *testing.T) {
	server := httptest.NewUnstartedServer(says(200, working))
	server.Config.ErrorLog = quiet
	server.StartTLS()
	defer server.Close()
	fault := lookAt(t, newPool(t, config.Agent{URL: server.URL}, Options{}), "t1")
	wantKind(t, fault, task.FaultUnreachable)
	if !strings.Contains(fault.Text, "certificate") {
		t.Errorf("the fault says %q", fault.Text)
	}
}

func TestAnAgentThatLeftTheConfigurationIsNotCalled(t *testing.T) {
	line, err := New(nil, Options{}).Open(t.Context(), "gone", true)
	wantKind(t, asFault(err), task.FaultUnconfigured)
	if line != nil {
		t.Error("a line was opened")
	}
}
