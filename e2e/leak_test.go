package e2e_test

import (
	"bytes"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"

	"github.com/useby/useby/internal/a2a/sampleagent"
	"github.com/useby/useby/internal/aws/dynamo/packed"
	"github.com/useby/useby/internal/core/eventlog"
	"github.com/useby/useby/internal/testkit/testbed"
	"github.com/useby/useby/shared/api"
)

// nothingLeaks passes content through looks, pushes, a relayed event and a refusal.
func (g guests) nothingLeaks(s *scene) {
	const question, artifact, relayed = "which-account-51c0", "the-draft-9e27", "relayed-words-44ab"
	w := s.watchAt(g.guarded, script{OnCancel: sampleagent.Refuse}, registration{Agent: "guarded", Policy: "watched"})
	private := []string{rightToken, w.PushToken(w.pushAddress()), question, artifact, relayed, sampleagent.ErrorText}
	s.check(w.Chunk(s.Context(), artifact))
	w.set(api.StateInputRequired, question)
	w.relay(relayed)
	w.seenAfter(time.Now())
	must(s.api().Cancel(s.Context(), w.first.ID, api.Why{})).in(s)
	w.event(api.EventCancelRefused)

	// An agent's error is logged when it will not push.
	unpushed := s.watch(script{}, registration{Agent: "cannot-push", Policy: "watched"})
	s.await("a warning", func() bool { return strings.Contains(s.printed(), unpushed.first.ID) })
	unpushed.finishes()
	s.holdsNone(w, private...)

	w.set(api.StateCompleted, question)
	t, _ := w.closes(api.OutcomeFinished)
	s.await("every event", func() bool {
		return !slices.ContainsFunc(t.History, func(e api.Event) bool {
			return !slices.ContainsFunc(w.posts("/guarded"), func(p post) bool { return p.header.Get("webhook-id") == e.ID })
		})
	})
	s.holdsNone(w, private...)
}

// holdsNone checks that nothing that useby has printed, stores or answers holds any
// of the private texts. Finding the task in each place shows that it was read.
func (s *scene) holdsNone(w *watched, private ...string) {
	s.Helper()
	s.eventRows(w.get())
	places := map[string]string{
		"the store": s.stored(),
		"the logs":  s.logged(eventlog.Events) + s.logged(eventlog.Outcomes),
		"the API":   s.replies("/v1/tasks/"+w.first.ID, "/v1/tasks?limit=1000", "/v1/agents", "/v1/policies"),
	}
	for place, content := range places {
		contains(s, place, content, w.ID)
	}
	places["useby's output"] = s.printed()
	for _, p := range w.posts("/guarded") {
		places["the events"] += string(p.body)
	}
	for place, content := range places {
		for _, text := range private {
			if strings.Contains(content, text) {
				s.Errorf("%q is in %s", text, place)
			}
		}
	}
}

func (s *scene) printed() string {
	name := "aws.log"
	if _, local := s.runtime.(*testbed.Serve); local {
		name = "serve.log"
	}
	return string(must(os.ReadFile(filepath.Join(scratch, name))).in(s))
}

func (s *scene) logged(log string) (rows string) {
	for _, file := range must(s.runtime.Files(s.Context(), log)).in(s) {
		rows += string(must(packed.Unpack(file)).in(s))
	}
	return rows
}

func (s *scene) replies(paths ...string) (bodies string) {
	for _, path := range paths {
		reply, err := http.Get(s.runtime.URL() + path)
		s.check(err)
		bodies += string(must(io.ReadAll(reply.Body)).in(s))
		s.check(reply.Body.Close())
		equal(s, "the reply to "+path, reply.StatusCode, http.StatusOK)
	}
	return bodies
}

// stored returns every file of the data folder, or every value in the table.
func (s *scene) stored() string {
	var all bytes.Buffer
	if serve, local := s.runtime.(*testbed.Serve); local {
		// The logs, which are gzipped, are in folders of their own.
		for _, entry := range must(os.ReadDir(serve.Data())).in(s) {
			if entry.Type() != fs.ModeDir {
				all.Write(must(os.ReadFile(filepath.Join(serve.Data(), entry.Name()))).in(s))
			}
		}
		return all.String()
	}
	pages := dynamodb.NewScanPaginator(dynamodb.NewFromConfig(s.aws().AWS()), &dynamodb.ScanInput{TableName: &s.aws().Table})
	for pages.HasMorePages() {
		for _, item := range must(pages.NextPage(s.Context())).in(s).Items {
			for _, value := range item {
				switch value := value.(type) {
				case *types.AttributeValueMemberS:
					all.WriteString(value.Value)
				case *types.AttributeValueMemberB:
					all.Write(must(packed.Unpack(value.Value)).in(s))
				}
			}
		}
	}
	return all.String()
}
