package e2e_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/aws/aws-lambda-go/events"
	"github.com/aws/aws-sdk-go-v2/service/lambda"
	"github.com/aws/aws-sdk-go-v2/service/sqs"

	"github.com/useby/useby/internal/aws/deployment/outputs"
	"github.com/useby/useby/internal/config"
	"github.com/useby/useby/internal/core/notify"
	"github.com/useby/useby/internal/testkit/localaws/moto"
	"github.com/useby/useby/shared/api"
)

// Using up a delivery's attempts takes a day, so each runtime has its own short way
// to a delivery that was given up on.

func TestServeKeepsADeliveryForReplay(t *testing.T) {
	serve := must(serveRuntime()).in(t)
	s := &scene{T: t, runtime: serve}
	w := s.escalating("alerts").answer(always(http.StatusBadGateway)).register()
	escalation := s.verified(w.posted("/signed", 1)[0])

	s.check(serve.Deploy(s.Context(), strings.Replace(configuration(), "/signed", "/moved", 1)))
	setAside := regexp.MustCompile("has left the configuration.*" + idOf("/signed"))
	s.await("it to be set aside", func() bool { return setAside.MatchString(s.printed()) })
	s.check(serve.Deploy(s.Context(), configuration()))
	serve.Close()
	failures := len(w.answer(always(http.StatusOK)).posts("/signed"))
	out := command(t, "", "replay", "--data", serve.Data(), "--config", filepath.Join(serve.Data(), "..", "useby.yaml"), "--apply")
	s.check(serve.Crash(s.Context()))

	s.says(out, "escalated, task "+w.first.ID)
	equal(s, "the replayed event", s.verified(w.posted("/signed", failures+1)[failures]).Event, escalation.Event)
	w.finishes()
}

func lastAttemptIsKept(s *scene) {
	// No webhook asks for this agent's events, so the only attempt is the one made here.
	w := s.watch(script{}, registration{Policy: "watched"}).answer(always(http.StatusBadGateway))
	event := w.event(api.EventRegistered)
	detail := must(notify.Encode(api.Notification{Event: event, Task: w.get()})).in(s)
	s.invokeNotifier(events.SQSMessage{
		MessageId: "last", EventSource: "aws:sqs", EventSourceARN: s.queueOf(idOf("/signed")),
		Body:       fmt.Sprintf(`{"detail": %s}`, detail),
		Attributes: map[string]string{"ApproximateReceiveCount": strconv.Itoa(notify.Attempts)},
	})
	equal(s, "attempts", len(w.posts("/signed")), 1)

	w.answer(always(http.StatusOK))
	s.says(s.operator("replay", "--stack", "useby", "--kind", "delivery", "--apply"), "task "+w.first.ID, "status 502")
	equal(s, "the replayed event", s.verified(w.posted("/signed", 2)[1]).Event, event)
	w.finishes()
}

// idOf returns the id of the destination at one of the receiver's paths.
func idOf(path string) string {
	return notify.Webhooks(&config.Config{Notify: []config.Webhook{{URL: receiver.URL + path}}})[0].ID
}

// queueOf returns the ARN of a destination's queue.
func (s *scene) queueOf(id string) string {
	s.Helper()
	for _, url := range must(sqs.NewFromConfig(s.aws().AWS()).ListQueues(s.Context(), &sqs.ListQueuesInput{})).in(s).QueueUrls {
		if strings.HasSuffix(url, id) {
			return "arn:aws:sqs:" + moto.Region + ":" + moto.Account + ":" + filepath.Base(url)
		}
	}
	s.Fatalf("no queue's name ends in %s", id)
	return ""
}

// invokeNotifier gives the function one message, and checks that it is done with it.
func (s *scene) invokeNotifier(message events.SQSMessage) {
	s.Helper()
	stack := must(outputs.Named(s.Context(), s.aws().AWS(), "useby")).in(s)
	out := must(lambda.NewFromConfig(s.aws().AWS()).Invoke(s.Context(), &lambda.InvokeInput{
		FunctionName: new(stack.Outputs[outputs.Notifier]),
		Payload:      must(json.Marshal(events.SQSEvent{Records: []events.SQSMessage{message}})).in(s),
	})).in(s)
	equal(s, "the notifier's reply", strings.TrimSpace(string(out.Payload)), `{"batchItemFailures":[]}`)
}
