//go:build !quick

package main

import (
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/aws/aws-lambda-go/events"
	"github.com/aws/aws-sdk-go-v2/service/sqs"

	"github.com/useby/useby/internal/aws/sqsdelivery"
	"github.com/useby/useby/internal/config"
	"github.com/useby/useby/internal/core/notify"
	"github.com/useby/useby/internal/core/task"
	"github.com/useby/useby/internal/testkit/localaws/moto"
)

func TestDeliveriesAreRetriedDeadLetteredAndReplayed(t *testing.T) {
	ctx := t.Context()
	server, err := moto.Start(ctx)
	must(t, err)
	defer server.Close()
	receiver := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("webhook-id") != "good" {
			w.Header().Set("Retry-After", "3600")
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	}))
	defer receiver.Close()
	destinations := notify.Webhooks(&config.Config{Notify: []config.Webhook{{URL: receiver.URL}}})
	id := destinations[0].ID

	client := sqs.NewFromConfig(server.Config())
	create := func(name string) *string {
		// With no visibility timeout, a message is hidden only if the notifier postponed
		// it.
		out, err := client.CreateQueue(ctx, &sqs.CreateQueueInput{QueueName: &name, Attributes: map[string]string{"VisibilityTimeout": "0"}})
		must(t, err)
		return out.QueueUrl
	}
	const arn = "arn:aws:sqs:" + moto.Region + ":" + moto.Account + ":stack-"
	queue, q := create("stack-"+id), sqsdelivery.Queues{Client: client, Failed: *create("failed")}
	log := slog.New(slog.NewTextHandler(t.Output(), nil))
	h := &handler{queues: q, log: log, sender: notify.NewSender(notify.Options{Destinations: destinations, Now: time.Now, Log: log})}
	message := func(event string) string {
		return fmt.Sprintf(`{"detail": {"id": %q, "type": "escalated", "task": {"id": %q}}}`, event, task.ID("a", "", "b"))
	}
	waiting := func() (bodies []string) {
		out, err := client.ReceiveMessage(ctx, &sqs.ReceiveMessageInput{QueueUrl: queue, MaxNumberOfMessages: 10})
		must(t, err)
		for _, m := range out.Messages {
			bodies = append(bodies, *m.Body)
		}
		return bodies
	}
	wantFailed := func(want ...string) {
		t.Helper()
		all, err := q.List(ctx)
		must(t, err)
		var got []string
		for _, u := range all {
			got = append(got, u.Notification.ID+"@"+u.Destination+": "+u.Error)
		}
		if slices.Sort(got); !slices.Equal(got, want) {
			t.Fatalf("the failed deliveries are %q, want %q", got, want)
		}
	}

	_, err = client.SendMessage(ctx, &sqs.SendMessageInput{QueueUrl: queue, MessageBody: new(message("early"))})
	must(t, err)
	received, err := client.ReceiveMessage(ctx, &sqs.ReceiveMessageInput{QueueUrl: queue})
	must(t, err)
	var batch events.SQSEvent
	add := func(name, body, destination string, attempt int) {
		batch.Records = append(batch.Records, events.SQSMessage{
			MessageId: name, Body: body, ReceiptHandle: *received.Messages[0].ReceiptHandle, EventSource: "aws:sqs", EventSourceARN: arn + destination,
			Attributes: map[string]string{"ApproximateReceiveCount": strconv.Itoa(attempt)},
		})
	}
	const gone = "webhook-0000000000000000"
	add("good", message("good"), id, 1)
	add("early", message("early"), id, 1)
	add("late", message("late"), id, notify.MaxAttempts)
	add("orphan", message("orphan"), gone, notify.MaxAttempts)
	add("junk", "junk", id, 1)
	event, err := json.Marshal(batch)
	must(t, err)
	reply, err := h.handle(ctx, event)
	if got := fmt.Sprint(reply.BatchItemFailures, err, waiting()); got != "[{early}] <nil> []" {
		t.Fatalf("got %s, want only early to stay, and to be hidden", got)
	}

	junk := "@" + id + ": it is not one of useby's events, which are JSON with an id, a type and a task"
	orphan := "orphan@" + gone + ": the destination is not in the configuration"
	wantFailed(junk, "late@"+id+": it answered with status 503", orphan)
	replayed, err := q.Replay(ctx, func(u notify.Undelivered) bool { return u.Notification.ID != "" })
	if got := waiting(); replayed != 1 || err != nil || !slices.Equal(got, []string{message("late")}) {
		t.Fatalf("replayed %d, %v, and the queue holds %q; want only late", replayed, err, got)
	}
	wantFailed(junk, orphan)
}
