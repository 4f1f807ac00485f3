package httpapi_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/useby/useby/internal/core/task"
	"github.com/useby/useby/internal/testkit/storetest"
	"github.com/useby/useby/shared/api"
)

const (
	ofTop            = `"parent": {"agent": "quotes", "taskId": "top"}`
	payrollForSender = `agents: {quotes: {url: "https://quotes.example.com"}, payroll: {url: "https://payroll.example.com", callers: [sender]}}`
)

// child registers a task of the quotes agent under another, with more fields.
func (s *server) child(taskID, parent, fields string) api.Task {
	s.Helper()
	return s.task("POST /v1/tasks", fmt.Sprintf(`{"agent": "quotes", "taskId": %q, "parent": {"agent": "quotes", "taskId": %q}%s}`, taskID, parent, fields), 201)
}

func (s *server) tree(id string) api.Tree {
	s.Helper()
	return serve[api.Tree](s, s.request("GET /v1/tasks/"+id+"/tree", ""), 200)
}

func TestABadParentStoresNothing(t *testing.T) {
	s := newServer(t)
	for parent, want := range map[string][2]string{
		`"top"`:                               {"parent", "must be an object, with the fields agent, taskId"},
		`{}`:                                  {"parent.agent", "is required"},
		`{"agent": "quotes"}`:                 {"parent.taskId", "is required"},
		`{"agent": "quotes", "taskId": 7}`:    {"parent.taskId", "must be a string"},
		`{"agent": "quotes", "task_id": "t"}`: {"parent.task_id", `did you mean "taskId"?`},
		`{"agent": "quote", "taskId": "t"}`:   {"parent.agent", `did you mean "quotes"?`},
		`{"agent": "quotes", "taskId": "a", "taskId": "b"}`:                 {"parent.taskId", "twice"},
		`{"agent": "quotes", "taskId": "a", "id": "b"}`:                     {"parent.id", "leave it out"},
		`{"agent": "quotes", "taskId": "` + strings.Repeat("x", 513) + `"}`: {"parent.taskId", "the most is 512"},
	} {
		s.wantProblem("POST /v1/tasks", registration(`"parent": `+parent), 422, want[0], want[1])
	}
	equal(t, "tasks", len(s.list("").Tasks), 0)
	equal(t, "a null parent", s.register(`"parent": null`, 201).Parent, nil)
	s.wantProblem("GET /v1/tasks?parent=top", "", 422, "parent", "not one of useby's ids")
	s.wantProblem("GET /v1/tasks?parent=", "", 422, "parent", "is empty")
}

func TestAParentHasTheIDOfItsOwnRegistration(t *testing.T) {
	s := newServer(t)
	for i, parent := range []string{`"agent": "https://quotes.example.com/"`, `"agent": "helpdesk"`, `"agent": "helpdesk", "tenant": "other"`} {
		key := fmt.Sprintf(`%s, "taskId": "top"`, parent)
		child := s.task("POST /v1/tasks", fmt.Sprintf(`{"agent": "quotes", "taskId": "%d", "parent": {%s}}`, i, key), 201)
		top := s.task("POST /v1/tasks", "{"+key+"}", 201)
		equal(t, parent, *child.Parent, api.Parent{Agent: top.Agent, TaskID: "top", Tenant: top.Tenant, ID: top.ID})
		children := s.list("parent=" + top.ID).Tasks
		equal(t, "its children", len(children) == 1 && children[0].ID == child.ID, true)
	}
}

func TestARepeatCannotChangeTheParent(t *testing.T) {
	s := newServer(t)
	first := s.register(ofTop, 201)
	s.register(`"parent": {"agent": "quotes", "taskId": "top", "id": "`+first.Parent.ID+`"}`, 200)
	equal(t, "after a repeat with none", *s.register("", 200).Parent, *first.Parent)
	const other = `"parent": {"agent": "quotes", "taskId": "other"}`
	s.wantProblem("POST /v1/tasks", registration(other), 409, "parent", "with another parent")
	equal(t, "after a repeat with once", *s.register(other+`, "once": true`, 200).Parent, *first.Parent)

	s.task("DELETE /v1/tasks/"+first.ID, "", 200)
	equal(t, "after a release", s.register("", 201).Parent, nil)
	s.wantProblem("POST /v1/tasks", registration(ofTop), 409, "parent", "with no parent")
}

func TestASenderBehindAProxyStillLinksItsTask(t *testing.T) {
	s := newServer(t)
	s.register(`"once": true`, 201)
	s.now = s.now.Add(time.Second)
	const linking, sameCall = ofTop + `, "once": true`, `, "createdAt": "2030-01-02T11:59:59Z"`
	equal(t, "a repeat with no createdAt", s.register(linking, 200).Parent, nil)
	equal(t, "a task from before the call", s.register(linking+`, "createdAt": "2030-01-02T12:00:00.001Z"`, 200).Parent, nil)
	equal(t, "a task under another policy", s.register(linking+sameCall+`, "policy": "default"`, 200).Parent, nil)
	linked := s.register(linking+sameCall, 200)
	equal(t, "its parent", linked.Parent.TaskID, "top")
	equal(t, "its last event", linked.History[1].Caller+" "+linked.History[1].Reason, "sender adds its parent")
	equal(t, "tasks that would follow", s.tree(s.task("POST /v1/tasks", `{"agent": "quotes", "taskId": "top"}`, 201).ID).Following, 1)
}

func TestOnlyTheSenderThatStartedAnAdoptedTaskGivesItAParent(t *testing.T) {
	for createdAt, children := range map[string]int{`null`: 1, `"2030-01-02T11:59:59Z"`: 1, `"2030-01-02T12:00:01Z"`: 0} {
		s := newServer(t)
		s.register(`"adopt": true`, 201)
		s.now = s.now.Add(2 * time.Second)
		s.register(ofTop+`, "createdAt": `+createdAt, 201)
		equal(t, "children with createdAt "+createdAt, len(s.list("parent="+task.ID("quotes", "", "top")).Tasks), children)
	}
}

func TestATreeCountsOnlyTheTasksThatWouldFollow(t *testing.T) {
	s := newServer(t)
	s.deploy(defaultConfig + `policies: {trial: {shadow: true}, warns: {clocks: {orphaned: {limit: 1m, then: [escalate]}}}}`)
	s.child("root", "unregistered", "")
	s.child("above", "root", "")
	top := s.child("top", "above", "")
	s.child("plain", "top", "")
	s.child("below-plain", "plain", "")
	for _, policy := range []string{"durable", "trial", "warns"} {
		s.child(policy, "top", `, "policy": "`+policy+`"`)
		s.child("below-"+policy, policy, "")
	}
	s.task("DELETE /v1/tasks/"+s.child("released", "top", "").ID, "", 200)
	s.child("below-released", "released", "")

	tree := s.tree(top.ID)
	equal(t, "ancestors", fmt.Sprint(len(tree.Ancestors), tree.Ancestors[0].TaskID, tree.Ancestors[1].TaskID), "2aboveroot")
	equal(t, "descendants", len(tree.Descendants), 10)
	equal(t, "following", tree.Following, 2)
	equal(t, "truncated", tree.Truncated, false)
	shown := map[string]bool{top.ID: true}
	for _, r := range tree.Descendants {
		equal(t, r.TaskID+" follows", r.Follows, strings.HasSuffix(r.TaskID, "plain"))
		equal(t, r.TaskID+" comes after its parent", shown[r.ParentID], true)
		shown[r.ID] = true
	}
}

func TestTheChildrenOfAStoppedTaskFollowInAnyCase(t *testing.T) {
	s := newServer(t)
	top, mid := s.task("POST /v1/tasks", `{"agent": "quotes", "taskId": "top"}`, 201), s.child("mid", "top", "")
	s.child("low", "mid", "")
	r, err := s.store.Get(t.Context(), mid.ID)
	equal(t, "error", errors.Join(err, s.store.Save(t.Context(), storetest.Stop(r))), nil)
	equal(t, "following", s.tree(top.ID).Following, 1)
}

// children registers n tasks of an agent under the task "top".
func (s *server) children(agent string, n int) {
	for batch := range n / api.MaxBatch {
		var regs []string
		for i := range api.MaxBatch {
			regs = append(regs, fmt.Sprintf(`{"agent": %q, "taskId": "%d-%d", %s}`, agent, batch, i, ofTop))
		}
		serve[api.BatchResults](s, s.request("POST /v1/tasks/batch", `{"tasks": [`+strings.Join(regs, ",")+`]}`), 200)
	}
}

func TestHiddenTasksCountTowardsWhatATreeReads(t *testing.T) {
	s := newServer(t)
	s.deploy(payrollForSender)
	top := s.task("POST /v1/tasks", `{"agent": "quotes", "taskId": "top"}`, 201)
	s.children("payroll", 2*api.MaxDescendants+api.MaxBatch)
	equal(t, "the tree", s.serveAs("stranger", "GET /v1/tasks/"+top.ID+"/tree", "").Body.String(),
		`{"ancestors":[],"descendants":[],"following":0,"truncated":true}`+"\n")
}

func TestATreeEndsAtACycleAndAtItsLimit(t *testing.T) {
	s := newServer(t)
	own := s.tree(s.child("own", "own", "").ID)
	equal(t, "relatives of its own parent", len(own.Ancestors)+len(own.Descendants), 0)
	s.child("b", "a", "")
	s.child("a", "b", "")
	ring := s.tree(s.child("c", "a", "").ID)
	equal(t, "ancestors in a ring", len(ring.Ancestors), 2)
	equal(t, "descendants in a ring", len(s.tree(ring.Ancestors[0].ID).Descendants), 2)

	top := s.task("POST /v1/tasks", `{"agent": "quotes", "taskId": "top"}`, 201)
	s.children("quotes", api.MaxDescendants)
	equal(t, "a tree of the most that fits is truncated", s.tree(top.ID).Truncated, false)
	s.child("one-more", "9-9", "")
	tree := s.tree(top.ID)
	equal(t, "a larger tree", fmt.Sprint(len(tree.Descendants), tree.Truncated), "1000 true")
}

func TestAParentsAgentMustAllowTheCaller(t *testing.T) {
	s := newServer(t)
	s.deploy(payrollForSender)
	const body = `{"agent": "quotes", "taskId": "below", "parent": {"agent": "payroll", "taskId": "hidden"}}`
	refused := s.serveAs("stranger", "POST /v1/tasks", body)
	equal(t, "the refusal", fmt.Sprint(refused.Code, strings.Contains(refused.Body.String(), `"field":"parent.agent"`)), "403 true")

	s.task("POST /v1/tasks", body, 201)
	top := s.task("POST /v1/tasks", `{"agent": "quotes", "taskId": "top"}`, 201)
	s.task("POST /v1/tasks", `{"agent": "payroll", "taskId": "hidden", `+ofTop+`}`, 201)
	equal(t, "descendants for the sender", len(s.tree(top.ID).Descendants), 2)
	const empty = `{"ancestors":[],"descendants":[],"following":0}` + "\n"
	for _, id := range []string{top.ID, task.ID("quotes", "", "below")} {
		equal(t, "a stranger's tree", s.serveAs("stranger", "GET /v1/tasks/"+id+"/tree", "").Body.String(), empty)
	}
	equal(t, "a stranger's list", s.serveAs("stranger", "GET /v1/tasks?parent="+top.ID, "").Body.String(), `{"tasks":[]}`+"\n")
}

func TestATakeoverDoesNotMakeAnOldTaskLookNew(t *testing.T) {
	s := newServer(t)
	s.register(`"adopt": true`, 201)
	s.now = s.now.Add(2 * time.Second)
	const continuing = ofTop + `, "once": true, "createdAt": "2030-01-02T12:00:01Z"`
	s.register(continuing, 201)
	equal(t, "the parent after a repeat", s.register(continuing, 200).Parent, nil)
}
