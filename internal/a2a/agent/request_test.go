package agent

import (
	"net/http"
	"strings"
	"testing"

	"github.com/useby/useby/internal/a2a/sampleagent"
	"github.com/useby/useby/internal/config"
	"github.com/useby/useby/internal/core/sweep"
	"github.com/useby/useby/internal/core/task"
	"github.com/useby/useby/shared/api"
)

func TestNoTaskIDOrTenantChangesARequestsPath(t *testing.T) {
	type escape struct{ text, want string }
	simulateEach(t, map[string]escape{
		"a way up":      {"../../other", "..%2F..%2Fother"},
		"a query":       {"a?b=c#d", "a%3Fb%3Dc%23d"},
		"a verb":        {"a:subscribe", "a%3Asubscribe"},
		"an escape":     {"%2e%2e%zz", "%252e%252e%25zz"},
		"a header":      {"a HTTP/1.1\r\nX: y", "a%20HTTP%2F1.1%0D%0AX%3A%20y"},
		"a quote":       {`"\é+`, "%22%5C%C3%A9%2B"},
		"a parameter":   {"a;b", "a%3Bb"},
		"a second root": {"//other", "%2F%2Fother"},
	}, func(t *testing.T, n *network, c escape) {
		id := quote(c.text)
		n.serve("agent", responds(200, `{"id":`+id+`,"status":{"state":"working"},"history":[{"messageId":"m1"}]}`))
		settings := endpointAgent(config.REST, config.Version10)
		settings.Endpoint.URL = "http://agent/a%2Fb/?key=k%20"
		session, ref := n.session(settings), sweep.TaskRef{TaskID: c.text}
		_, fault := session.GetTask(t.Context(), ref)
		wantKind(t, fault, "")
		_, fault = session.CancelTask(t.Context(), ref, expired)
		wantKind(t, fault, "")
		wantKind(t, session.SetPush(t.Context(), ref, "useby", "http://useby/push", "token"), "")
		path := "agent/a%2Fb/tasks/" + c.want
		push := n.expect("GET "+path+"?key=k%20&historyLength=0", "POST "+path+":cancel?key=k%20", "POST "+path+"/pushNotificationConfigs?key=k%20")[2]
		if !strings.Contains(push.body, `"taskId":`+id) {
			t.Errorf("the push configuration is %s", push.body)
		}

		_, _ = session.GetTask(t.Context(), sweep.TaskRef{TaskID: "t1", Tenant: c.text})
		if strings.HasPrefix(c.text, "../") {
			n.expect()
		} else {
			n.expect("GET agent/a%2Fb/" + c.want + "/tasks/t1?key=k%20&historyLength=0")
		}
	})
}

func TestDotsAreNeverSentInAPath(t *testing.T) {
	simulate(t, func(t *testing.T, n *network) {
		n.serve("agent", responds(200, working))
		for _, ref := range []sweep.TaskRef{{TaskID: "."}, {TaskID: ".."}, {TaskID: "t1", Tenant: ".."}, {TaskID: "t1", Tenant: `a\..\b`}} {
			_, fault := n.session(endpointAgent(config.REST, config.Version10)).CancelTask(t.Context(), ref, expired)
			wantKind(t, fault, task.FaultUnreachable)
		}
		n.expect()
	})
}

// Over 0.3 gRPC, a2a-go reads the name "tasks/a/b" as task "a".
func TestAnIDThatTheAgentMisreadsCancelsNoOtherTask(t *testing.T) {
	a := startSample(t, sampleagent.Options{Version: config.Version03, Binding: config.GRPC})
	bystander := newTask(t, a, sampleagent.Script{})
	w := register(t, config.Agent{URL: a.URL}, bystander.ID+"/child")
	w.until(func() bool { return w.Counts.CancelAttempts == 2 })
	if len(bystander.Looks()) == 0 || len(bystander.Cancels()) != 0 {
		t.Errorf("the other task had %d looks and %d cancels", len(bystander.Looks()), len(bystander.Cancels()))
	}
}

func TestTheTenantIsTheTasksOrElseTheConfigurationsOrElseTheCards(t *testing.T) {
	for _, binding := range bindings {
		t.Run(string(binding), func(t *testing.T) {
			a := startSample(t, sampleagent.Options{Binding: binding, Tenant: "acme", Push: true, ListTasks: true})
			id := newTask(t, a, sampleagent.Script{}).ID
			fromCard := newPool(t, config.Agent{URL: a.URL}, Options{})
			wantKind(t, lookAt(t, fromCard, id), "")
			wantKind(t, open(t, fromCard).SetPush(t.Context(), sweep.TaskRef{TaskID: id}, "useby", a.URL+"/push", "token"), "")
			for _, tenant := range []string{"", "acme"} {
				page, err := newPool(t, config.Agent{URL: a.URL, Tenant: tenant}, Options{}).ListTasks(t.Context(), "a", "", "")
				if err != nil || len(page.Tasks) != 1 || page.Tasks[0].Tenant != "acme" {
					t.Errorf("with tenant %q configured, ListTasks = %+v, %v", tenant, page, err)
				}
			}

			configured := newPool(t, config.Agent{URL: a.URL, Tenant: "other"}, Options{})
			wantKind(t, lookAt(t, configured, id), task.FaultNotFound)
			if snapshot, fault := open(t, configured).CancelTask(t.Context(), sweep.TaskRef{TaskID: id, Tenant: "acme"}, expired); snapshot.State != api.StateCanceled {
				t.Errorf("CancelTask = %+v, %v", snapshot, fault)
			}
		})
	}
}

func TestATaskSetsOnlyTheHeadersThatAreConfigured(t *testing.T) {
	const header = "X-Amzn-Bedrock-Agentcore-Runtime-Session-Id"
	simulate(t, func(t *testing.T, n *network) {
		n.serve("agent", responds(200, working))
		settings := endpointAgent(config.JSONRPC, config.Version10)
		settings.TaskHeaders = []string{header}
		session := n.session(settings)
		_, fault := session.GetTask(t.Context(), sweep.TaskRef{TaskID: "t1", Headers: map[string]string{strings.ToLower(header): "s1", "X-Retired": "x"}})
		wantKind(t, fault, "")
		if got := n.expect("POST agent/a2a")[0].header; got.Get(header) != "s1" || got.Get("X-Retired") != "" {
			t.Errorf("the headers were %v", got)
		}

		_, fault = session.GetTask(t.Context(), sweep.TaskRef{TaskID: "t1", Headers: map[string]string{header: "PRIVATE\r\nX: y"}})
		wantKind(t, fault, task.FaultUnreachable)
		n.expect()
	})
}

func TestARedirectWithinTheOriginKeepsTheCall(t *testing.T) {
	simulateEach(t, map[string]int{"301": 301, "302": 302, "307": 307, "308": 308}, func(t *testing.T, n *network, status int) {
		n.serve("agent", paths(map[string]http.HandlerFunc{
			"/a2a": responds(status, "", "Location", "http://agent/a2a/"), "/a2a/": responds(200, working),
		}))
		wantKind(t, lookAt(t, n.pool(endpointAgent(config.JSONRPC, config.Version10), Options{}), "t1"), "")
		if requests := n.expect("POST agent/a2a", "POST agent/a2a/"); requests[0].body != requests[1].body {
			t.Errorf("the body became %s", requests[1].body)
		}
	})
}
