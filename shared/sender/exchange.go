package sender

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/useby/useby/shared/api"
	"github.com/useby/useby/shared/deadline"
	"github.com/useby/useby/shared/internal/wire"
)

// WarningHeader is on a reply whose task useby may not have registered. A stream has the
// same text in a comment before its first event.
const WarningHeader = "Useby-Warning"

const notRegistered = "the task is not registered with useby, so its deadline may not be enforced"

// errRefusedStream means that the agent will not stream, although its card says that it does.
var errRefusedStream = errors.New("the agent refused to stream")

// exchange is one message or subscription, from the sender's request to the last of the
// agent's reply. It runs on a goroutine of its own, because it outlives a sender that leaves
// before the task is registered. watch.go reads from the agent, and blocking.go and stream.go
// answer the sender.
type exchange struct {
	*Transport
	call *wire.Call
	// ctx has the values of the sender's context, and never ends.
	ctx context.Context
	// sender ends when the sender stops waiting or closes the stream.
	sender  context.Context
	leave   context.CancelFunc
	answers chan answer
	// converted is true if the sender blocks, and the agent was asked not to.
	converted bool
	// streamed is true if it was asked for a stream instead.
	streamed bool
	// handedOver is true once the sender's reads drive the exchange.
	handedOver bool

	// started is what will be registered. It is nil unless the call starts a task.
	started *newTask
	// nothingToRegister lets Flush return.
	nothingToRegister func()
	// registered is nil until registration begins, and is closed after the first attempt.
	registered chan struct{}
	// watched is nil until useby is known to have the task.
	watched *atomic.Pointer[api.Task]
	// heard is true once the agent has sent an event.
	heard atomic.Bool

	watch
}

type answer struct {
	response *http.Response
	err      error
}

func (t *Transport) exchange(r *http.Request, call *wire.Call) (*http.Response, error) {
	x := &exchange{Transport: t, call: call, ctx: context.WithoutCancel(r.Context()), answers: make(chan answer), watched: new(atomic.Pointer[api.Task])}
	request := x.prepare(r.Context())
	if err := r.Context().Err(); err != nil {
		return nil, err
	}
	x.sender, x.leave = context.WithCancel(r.Context())
	x.nothingToRegister = t.core.background.add()
	go x.run(request)
	select {
	case a := <-x.answers:
		if a.response != nil {
			a.response.Request = r
		}
		return a.response, a.err
	case <-r.Context().Done():
		return nil, r.Context().Err()
	}
}

// prepare stamps the message, and returns the request to make of the agent.
func (x *exchange) prepare(ctx context.Context) *http.Request {
	// A follow-up's task is already known, and keeps its deadline and its parent.
	if x.call.TaskID != "" {
		x.call.RemoveFromExtension(deadline.URI, "parent")
		return x.call.Request()
	}
	var metadata map[string]any
	if own := x.call.Metadata(deadline.URI); own != "" && own != "null" {
		metadata = map[string]any{deadline.URI: json.RawMessage(own)}
	}
	// The task that delegates may be over by the time that the message is ready.
	parent := x.core.chooseParent(ctx, metadata)
	s := x.core.currentSettings(ctx)
	card := x.currentCard(ctx, x.call, s)
	s.Durable = s.Durable || card.durable
	x.stamp(ctx, metadata, parent, s)
	if x.converted = x.call.Blocks && x.core.useby != nil; !x.converted {
		return x.call.Request()
	}
	// Mastra cancels a task whose stream is dropped, as when the sender's process ends. That must
	// not happen to a task that useby would never cancel.
	if x.streamed = card.streams && !s.Durable && !s.Shadow; x.streamed {
		return x.call.AsStream()
	}
	return x.call.WithoutWaiting()
}

func (x *exchange) stamp(ctx context.Context, metadata map[string]any, parent *api.Parent, s settings) {
	x.started = &newTask{
		times: x.core.chooseDeadline(ctx, metadata, s), parent: parent,
		tenant: x.call.Tenant, references: x.call.References(), headers: map[string]string{},
	}
	names := x.core.options.TaskHeaders
	if len(names) == 0 {
		names = s.TaskHeaders
	}
	for _, name := range names {
		if value := x.call.Header.Get(name); value != "" {
			x.started.headers[name] = value
		}
	}
	// This replaces all that the message had of the extension.
	var value []byte
	stamped := deadline.StampParent(deadline.Stamp(new(a2a.Message), x.started.stamp), x.core.parentToLeave(metadata))
	if fields := stamped.Metadata[deadline.URI]; fields != nil {
		value, _ = json.Marshal(fields) // It holds only text.
	}
	x.call.SetExtension(deadline.URI, string(value))
}

func (x *exchange) run(request *http.Request) {
	defer x.nothingToRegister()
	x.startWatching()
	if x.started == nil {
		x.nothingToRegister()
		x.core.background.run(x.lookUp)
	}

	err := x.send(request)
	if errors.Is(err, errRefusedStream) && x.sender.Err() == nil {
		// The agent did nothing with the message, so this is not a second send.
		x.streamed = false
		// If this is refused too, the fault was the sender's.
		if err = x.send(x.call.WithoutWaiting()); x.heard.Load() || x.taskID != "" {
			x.card.set(card{}, cardLasts)
		}
	}
	if err != nil {
		x.answer(nil, err)
	}
	if !x.handedOver {
		x.closeItems()
		x.leave()
	}
}

// send makes the request and answers the sender, unless it returns an error.
func (x *exchange) send(request *http.Request) error {
	x.open(request)
	switch first := x.next(); {
	case first.err != nil:
		return first.err
	case first.ending != nil && x.call.Streams():
		x.forward(head{}.as(http.StatusOK, streamType), first.ending)
	case first.ending != nil:
		x.answerTask(head{}, *first.ending)
	case !first.opensStream:
		return x.answerWhole(first.head, first.frame.Data)
	case x.converted:
		return x.collect(first.head, nil)
	default:
		x.forward(first.head, nil)
	}
	return nil
}

// answer hands the sender its response, unless it has gone.
func (x *exchange) answer(response *http.Response, err error) {
	select {
	case x.answers <- answer{response, err}:
	case <-x.sender.Done():
	}
}

// observe starts to register the task at the first event, and relays the others.
func (x *exchange) observe(event wire.Event) {
	if event.TaskID == "" && event.Kind != wire.Message {
		return
	}
	if x.taskID == "" && event.TaskID != "" {
		x.taskID = event.TaskID
		x.register(event)
	} else {
		x.heard.Store(true)
		x.relay()
	}
	x.noteEvent(event)
}

func (x *exchange) register(event wire.Event) {
	defer x.nothingToRegister()
	if x.core.useby == nil {
		return
	}
	x.started.id, x.started.contextID = event.TaskID, event.ContextID
	// The registration may wait for a day, so it must not refer to the exchange and its message.
	p := &pending{registration: x.core.registration(*x.started), since: time.Now(), watched: x.watched}
	registered := make(chan struct{})
	x.registered = registered
	x.core.background.run(func() {
		defer close(registered)
		x.retrier.register(x.ctx, p)
	})
}

// awaitRegistration waits for any first attempt to register, and reports whether it failed.
func (x *exchange) awaitRegistration() (failed bool) {
	if x.registered == nil {
		return false
	}
	<-x.registered
	return x.watched.Load() == nil
}

// lookUp finds the task of a follow-up or a subscription, which another process may have registered.
func (x *exchange) lookUp() {
	if task, found := x.find(x.ctx, x.call.TaskID, x.call.Tenant); found {
		if x.watched.Store(&task); x.heard.Load() {
			x.relay()
		}
	}
}

func (x *exchange) relay() {
	if task := x.watched.Load(); task != nil && task.Phase != api.PhaseClosed {
		x.core.relay.add(task.TaskID, task.ID)
	}
}
