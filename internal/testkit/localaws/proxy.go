package localaws

import (
	"encoding/json"
	"net/http"
	"strings"
	"time"

	"github.com/useby/useby/internal/testkit/localaws/awscall"
)

// proxy passes one client's AWS calls to moto, if its role allows them, and notes
// those that feed a trigger. Each function has its own, so a call's author is known.
type proxy struct {
	*Stack
	// author is nil for the tests' own proxy, which refuses and bills nothing.
	author *function
}

func (p *proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	call, err := awscall.Read(r)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	if p.author != nil {
		if err := p.author.authorise(call); err != nil {
			p.refuse(err)
			call.Deny(w, err.Error())
			return
		}
		if down := p.faults.Load().Outage; down != "" && strings.HasPrefix(call.Name, down+":") {
			call.Fail(w, http.StatusServiceUnavailable, "ServiceUnavailable", OutageText)
			return
		}
	}
	p.meter.Pass(w, r, call, p.moto, p.author != nil)

	switch body := call.Body; call.Name {
	case "sqs:SendMessage", "sqs:SendMessageBatch":
		p.noteMessages(body)
	case "sqs:ChangeMessageVisibility":
		p.notePostponement(body)
	case "events:PutEvents":
		p.noteEvents(body)
	case "dynamodb:PutItem", "dynamodb:UpdateItem", "dynamodb:DeleteItem",
		"dynamodb:BatchWriteItem", "dynamodb:TransactWriteItems":
		p.traffic.ring(streams, 0)
	}
}

func (p *proxy) noteMessages(body []byte) {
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
		return // moto has refused it too.
	}
	if call.Entries == nil {
		call.Entries = []message{call.message}
	}
	for _, m := range call.Entries {
		p.traffic.sent(lastPart(call.QueueURL), m.MessageBody, time.Duration(m.DelaySeconds)*time.Second)
	}
}

func (p *proxy) notePostponement(body []byte) {
	var call struct {
		QueueURL, ReceiptHandle string
		VisibilityTimeout       int
	}
	if json.Unmarshal(body, &call) == nil {
		p.traffic.postponed.Store(call.ReceiptHandle, struct{}{})
		p.traffic.ring(lastPart(call.QueueURL), time.Duration(call.VisibilityTimeout)*time.Second)
	}
}
