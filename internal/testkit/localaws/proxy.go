package localaws

import (
	"encoding/json"
	"net/http"
	"strings"
	"time"

	"github.com/useby/useby/internal/testkit/localaws/awscall"
)

// proxy passes one client's AWS calls to moto, if its role allows them, and wakes the triggers
// that they feed. Each function has its own proxy, so the caller is known.
type proxy struct {
	*Stack
	// caller is nil for the tests' own proxy, which denies nothing and counts no usage.
	caller *function
}

func (p *proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	call, err := awscall.Read(r)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	if p.caller != nil {
		if err := p.caller.authorise(call); err != nil {
			p.recordDenied(err)
			call.Deny(w, err.Error())
			return
		}
		if down := p.faults.Load().Outage; down != "" && strings.HasPrefix(call.Name, down+":") {
			call.Fail(w, http.StatusServiceUnavailable, "ServiceUnavailable", OutageText)
			return
		}
	}
	if call.Name == "sns:Publish" {
		p.inbox.add(call)
	}
	var service http.Handler = p.moto
	if p.caller != nil && call.Name == "sqs:ReceiveMessage" {
		service = p.longPoll(call.Body)
	}
	p.meter.Forward(w, r, call, service, p.caller != nil)

	switch body := call.Body; call.Name {
	case "sqs:SendMessage", "sqs:SendMessageBatch":
		p.afterSendMessage(body)
	case "sqs:ChangeMessageVisibility":
		p.afterChangeVisibility(body)
	case "events:PutEvents":
		p.afterPutEvents(body)
	case "dynamodb:PutItem", "dynamodb:UpdateItem", "dynamodb:DeleteItem",
		"dynamodb:BatchWriteItem", "dynamodb:TransactWriteItems":
		p.traffic.wakeAfter(streamSource, 0)
	}
}

func (p *proxy) afterSendMessage(body []byte) {
	type message struct {
		MessageBody  string
		DelaySeconds int
	}
	var call struct {
		QueueURL string
		message
		Entries []message
	}
	if json.Unmarshal(body, &call) != nil {
		return // moto has rejected it too.
	}
	if call.Entries == nil {
		call.Entries = []message{call.message}
	}
	for _, m := range call.Entries {
		p.traffic.sent(lastPart(call.QueueURL), m.MessageBody, time.Duration(m.DelaySeconds)*time.Second)
	}
}

func (p *proxy) afterChangeVisibility(body []byte) {
	var call struct {
		QueueURL, ReceiptHandle string
		VisibilityTimeout       int
	}
	if json.Unmarshal(body, &call) == nil {
		p.traffic.postponed.Store(call.ReceiptHandle, struct{}{})
		p.traffic.wakeAfter(lastPart(call.QueueURL), time.Duration(call.VisibilityTimeout)*time.Second)
	}
}
