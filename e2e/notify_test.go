package e2e_test

import (
	"encoding/json"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/eventbridge"
	bustypes "github.com/aws/aws-sdk-go-v2/service/eventbridge/types"
	"github.com/aws/aws-sdk-go-v2/service/sns"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	webhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/useby/useby/internal/testkit/localaws/moto"
	"github.com/useby/useby/shared/api"
)

// escalating returns a task that escalates a second after it is registered, and is
// cancelled an hour later.
func (s *scene) escalating(agent string) *watched {
	s.Helper()
	return s.begin(script{}, registration{Agent: agent, Policy: "alerts", Labels: map[string]string{"note": "<!channel> see https://example.com"}})
}

func (s *scene) decode(data []byte, into any) {
	s.Helper()
	s.check(json.Unmarshal(data, into))
}

// verified checks a post's signature with the official library, and returns its event.
func (s *scene) verified(p post) (n api.Notification) {
	s.Helper()
	s.check(must(webhooks.NewWebhook(signingKey)).in(s).Verify(p.body, p.header))
	s.decode(p.body, &n)
	equal(s, "webhook-id", p.header.Get("webhook-id"), n.ID)
	return n
}

func (s *scene) says(text string, phrases ...string) {
	s.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(text, phrase) {
			s.Fatalf("%q is not in:\n%s", phrase, text)
		}
	}
}

// obey runs one of the commands that a message offers, as it is written there.
func (s *scene) obey(message, name string) {
	s.Helper()
	line := regexp.MustCompile(`(?m)^  useby (` + name + ` .*)$`).FindStringSubmatch(message)
	if line == nil {
		s.Fatalf("no %s command is in:\n%s", name, message)
	}
	var args []string
	for _, word := range regexp.MustCompile(`"[^"]*"|\S+`).FindAllString(line[1], -1) {
		args = append(args, strings.Trim(word, `"`))
	}
	command(s.T, "", args...)
}

func TestNotifications(t *testing.T) {
	onBoth(t,
		scenario{"each webhook gets the events and agents that it asked for", filteredWebhooks},
		scenario{"a failed webhook is retried under the same id", retriedWebhook},
		scenario{"a dead webhook delays neither another nor the log", deadWebhook},
		scenario{"Slack gets words, and commands that work", slackMessage},
	)
	t.Run("aws only", func(t *testing.T) {
		t.Parallel()
		tell(t, must(awsRuntime()).in(t), []scenario{
			{"the email reaches SNS", emailReachesSNS},
			{"a last attempt that fails is kept for replay", lastAttemptIsKept},
			{"a user's own rule sees the events", ownRule},
		})
	})
}

func filteredWebhooks(s *scene) {
	other := s.escalating("main").register()
	other.event(api.EventEscalated)
	other.finishes()

	w := s.escalating("alerts").register()
	escalation := s.verified(w.posted("/signed", 1)[0])
	equal(s, "the event", escalation.Event, w.event(api.EventEscalated))
	equal(s, "its task", escalation.Task.ID, w.first.ID)
	equal(s, "its deadline", *escalation.Task.Deadline, *w.get().Deadline)
	w.finishes()

	var closed api.Notification
	unsigned := w.posted("/closed", 1)[0]
	s.decode(unsigned.body, &closed)
	equal(s, "the other webhook's event", closed.Type, api.EventClosed)
	equal(s, "its outcome", closed.Task.Outcome, api.OutcomeFinished)
	equal(s, "its webhook-id", unsigned.header.Get("webhook-id"), closed.ID)
	equal(s, "its signature", unsigned.header.Get("webhook-signature"), "")
	for _, p := range w.posts("/signed") {
		equal(s, "an event for the first webhook", s.verified(p).ID, escalation.ID)
	}
	equal(s, "posts about another agent's task", len(other.posts("/signed"))+len(other.posts("/closed")), 0)
}

func retriedWebhook(s *scene) {
	var attempts, slacks atomic.Int32
	w := s.escalating("alerts").answer(func(r *http.Request) int {
		if r.URL.Path == "/signed" && attempts.Add(1) <= 2 || r.URL.Path == "/slack" && slacks.Add(1) == 1 {
			return http.StatusServiceUnavailable
		}
		return http.StatusOK
	}).register()
	posts := w.posted("/signed", 3)
	for i, wait := range []time.Duration{2 * time.Second, 4 * time.Second} {
		before, after := posts[i], posts[i+1]
		equal(s, "the retry's id", s.verified(after).ID, s.verified(before).ID)
		if gap := after.at.Sub(before.at); gap < wait*85/100 {
			s.Fatalf("retry %d came after %s, want about %s", i+1, gap, wait)
		}
		if stamp := after.header.Get("webhook-timestamp"); stamp == before.header.Get("webhook-timestamp") {
			s.Fatalf("retry %d has the old timestamp, %s", i+1, stamp)
		}
	}
	w.posted("/slack", 2)
	w.finishes()
	// The failures were logged, and an address's path can be a credential.
	s.holdsNone(w, signingKey, "/signed", "/slack")
}

func deadWebhook(s *scene) {
	hang := func(r *http.Request) int {
		if r.URL.Path == "/dead" {
			select {
			case <-s.Context().Done():
			case <-r.Context().Done():
			}
		}
		return http.StatusOK
	}
	// The second task's events are behind the first's on the stream.
	for range 2 {
		w := s.escalating("unheard").answer(hang).register()
		w.posted("/dead", 1)
		equal(s, "the other webhook's event", s.verified(w.posted("/signed", 1)[0]).Type, api.EventEscalated)
		w.finishes()
	}
}

func slackMessage(s *scene) {
	w := s.escalating("alerts").register()
	var message struct{ Text string }
	s.decode(w.posted("/slack", 1)[0].body, &message)
	s.says(message.Text, "useby: alerts task "+w.ID+" needs attention", "the ttl clock will cancel it", "note=&lt;!channel&gt;")

	s.obey(message.Text, "show")
	s.obey(message.Text, "renew")
	equal(s, "renewals", w.get().Renewals, 1)
	s.obey(message.Text, "cancel")
	w.closes(api.OutcomeCanceled)
}

// inbox is a queue of the test's own.
type inbox struct {
	s        *scene
	client   *sqs.Client
	url, arn *string
}

func (s *scene) inbox(name string) inbox {
	client := sqs.NewFromConfig(s.aws().AWS())
	queue := must(client.CreateQueue(s.Context(), &sqs.CreateQueueInput{QueueName: &name})).in(s)
	return inbox{s, client, queue.QueueUrl, new("arn:aws:sqs:" + moto.Region + ":" + moto.Account + ":" + name)}
}

// await returns the first n messages that hold some text.
func (i inbox) await(n int, text string) (bodies [][]byte) {
	i.s.Helper()
	i.s.await("messages about "+text, func() bool {
		out := must(i.client.ReceiveMessage(i.s.Context(), &sqs.ReceiveMessageInput{QueueUrl: i.url, MaxNumberOfMessages: 10, VisibilityTimeout: 3600})).in(i.s)
		for _, m := range out.Messages {
			if strings.Contains(*m.Body, text) {
				bodies = append(bodies, []byte(*m.Body))
			}
		}
		return len(bodies) >= n
	})
	return bodies[:n]
}

func emailReachesSNS(s *scene) {
	client, inbox := sns.NewFromConfig(s.aws().AWS()), s.inbox("mail")
	subscriber := must(client.ListSubscriptions(s.Context(), &sns.ListSubscriptionsInput{})).in(s).Subscriptions[0]
	equal(s, "the subscriber", *subscriber.Protocol+" "+*subscriber.Endpoint, "email oncall@example.com")
	copies := must(client.Subscribe(s.Context(), &sns.SubscribeInput{TopicArn: subscriber.TopicArn, Protocol: new("sqs"), Endpoint: inbox.arn})).in(s)

	w := s.escalating("main").register()
	var mail struct{ Subject, Message string }
	s.decode(inbox.await(1, w.ID)[0], &mail)
	must(client.Unsubscribe(s.Context(), &sns.UnsubscribeInput{SubscriptionArn: copies.SubscriptionArn})).in(s)
	equal(s, "subject", mail.Subject, "useby: main task "+w.ID+" needs attention")
	s.says(mail.Message, "Why: "+w.event(api.EventEscalated).Reason, "the ttl clock will cancel it")
	s.obey(mail.Message, "release")
	w.closes(api.OutcomeReleased)
}

func ownRule(s *scene) {
	client, inbox := eventbridge.NewFromConfig(s.aws().AWS()), s.inbox("mine")
	buses := must(client.ListEventBuses(s.Context(), &eventbridge.ListEventBusesInput{NamePrefix: new("useby")})).in(s).EventBuses
	equal(s, "the stack's buses", len(buses), 1)
	w := s.escalating("main")
	rule, pattern := new("mine"), `{"source": ["useby"], "detail": {"task": {"taskId": ["`+w.ID+`"]}}}`
	must(client.PutRule(s.Context(), &eventbridge.PutRuleInput{Name: rule, EventBusName: buses[0].Name, EventPattern: &pattern})).in(s)
	must(client.PutTargets(s.Context(), &eventbridge.PutTargetsInput{
		Rule: rule, EventBusName: buses[0].Name, Targets: []bustypes.Target{{Id: rule, Arn: inbox.arn}},
	})).in(s)

	w.register().event(api.EventEscalated)
	t, _ := w.finishes()
	var seen []api.Event
	for _, body := range inbox.await(len(t.History), w.ID) {
		var event struct {
			Type   api.EventType `json:"detail-type"`
			Detail api.Notification
		}
		s.decode(body, &event)
		equal(s, "the detail type", event.Type, event.Detail.Type)
		seen = append(seen, event.Detail.Event)
	}
	for _, e := range t.History {
		if !slices.Contains(seen, e) {
			s.Fatalf("the rule did not see %+v, only %+v", e, seen)
		}
	}
}

func TestUndeliveredWebhooksSurviveKill9(t *testing.T) {
	s := &scene{T: t, runtime: must(serveRuntime()).in(t)}
	// One is waiting for its retry when useby dies, and the other is in flight.
	refused := s.escalating("alerts").answer(always(http.StatusBadGateway)).register()
	hung := s.escalating("alerts").answer(func(r *http.Request) int {
		<-r.Context().Done()
		return http.StatusBadGateway
	}).register()
	tasks := []*watched{refused, hung}
	for _, w := range tasks {
		w.posted("/signed", 1)
	}

	s.runtime.Close()
	died := time.Now()
	for _, w := range tasks {
		w.answer(always(http.StatusOK))
	}
	s.check(s.runtime.Crash(s.Context()))
	for _, w := range tasks {
		var posts []post
		s.await("the delivery", func() bool {
			posts = w.posts("/signed")
			return posts[len(posts)-1].at.After(died)
		})
		equal(s, "the event", s.verified(posts[len(posts)-1]).Event, w.event(api.EventEscalated))
		w.finishes()
	}
}
