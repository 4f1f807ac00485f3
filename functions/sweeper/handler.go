package main

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/aws/aws-lambda-go/events"

	"github.com/useby/useby/internal/aws/lambdafn"
	"github.com/useby/useby/internal/config"
	"github.com/useby/useby/internal/core/adopt"
	"github.com/useby/useby/internal/core/store"
	"github.com/useby/useby/internal/core/sweep"
)

// Event is what the sweeper reads of an EventBridge schedule's event, or of
// a batch from SQS.
type Event struct {
	DetailType string              `json:"detail-type"`
	Records    []events.SQSMessage `json:"Records"`
}

// Reply has the part that answers the event's trigger.
type Reply struct {
	*sweep.Summary
	*events.SQSEventResponse
}

// Handler answers the schedule and both queues.
type Handler = func(context.Context, Event) (Reply, error)

type sweeper struct {
	core    *sweep.Sweeper
	adopter *adopt.Adopter
	agents  []string
	// reserve is the longest that sweeping one task can take, for any agent.
	reserve time.Duration
	log     *slog.Logger
}

// New returns the handler that sweeps the configured agents' tasks, and adopts new ones.
func New(core *sweep.Sweeper, adopter *adopt.Adopter, cfg *config.Config, log *slog.Logger) Handler {
	return (&sweeper{
		core: core, adopter: adopter, agents: slices.Collect(maps.Keys(cfg.Agents)), reserve: sweep.Budget(cfg.LongestTimeout()), log: log,
	}).handle
}

func (s *sweeper) handle(ctx context.Context, event Event) (Reply, error) {
	// Every wait ends with this context. A committed cancel outlives it in principle,
	// but a step begins only if its whole budget fits before the deadline.
	ctx, stop := lambdafn.InTime(ctx)
	defer stop()
	foreign := func(m events.SQSMessage) bool { return m.EventSource != "aws:sqs" }
	switch {
	case event.DetailType == "Scheduled Event":
		summary, err := s.tick(ctx)
		return Reply{Summary: &summary}, err
	case event.Records != nil && !slices.ContainsFunc(event.Records, foreign):
		return Reply{SQSEventResponse: s.ringAll(ctx, event.Records)}, nil
	}
	return Reply{}, errors.New(`the event is neither a schedule's, with detail-type "Scheduled Event", nor a batch of Records from SQS`)
}

func (s *sweeper) tick(ctx context.Context) (sweep.Summary, error) {
	adopted := make(chan error, 1)
	go func() { adopted <- s.adopter.Run(ctx, s.reserve) }()
	pausesErr := s.core.FinishPauses(ctx, s.agents)
	summary, err := s.core.RunScheduled(ctx, s.reserve)
	level := slog.LevelInfo
	if summary.Unfinished {
		level = slog.LevelWarn
	}
	s.log.Log(ctx, level, "scheduled sweep", "summary", summary)
	return summary, errors.Join(pausesErr, err, <-adopted)
}

// ringAll takes a batch's messages all at once, since each may wait for its due
// time or for a slow agent.
func (s *sweeper) ringAll(ctx context.Context, messages []events.SQSMessage) *events.SQSEventResponse {
	again := make([]bool, len(messages))
	var all sync.WaitGroup
	for i := range messages {
		all.Go(func() { again[i] = s.ring(ctx, &messages[i]) })
	}
	all.Wait()

	response := &events.SQSEventResponse{BatchItemFailures: []events.SQSBatchItemFailure{}}
	for i := range messages {
		if again[i] {
			response.BatchItemFailures = append(response.BatchItemFailures, events.SQSBatchItemFailure{ItemIdentifier: messages[i].MessageId})
		}
	}
	return response
}

// ring handles one message, and reports whether it is worth delivering again.
func (s *sweeper) ring(ctx context.Context, message *events.SQSMessage) (again bool) {
	var alarm store.Wakeup
	if err := json.Unmarshal([]byte(message.Body), &alarm); err != nil || alarm.ID == "" || alarm.Due <= 0 {
		// Its body is not logged: whoever sent it may have put anything there.
		s.log.ErrorContext(ctx, "dropped a message that is not an alarm, which is JSON with an id and a due time", "messageId", message.MessageId)
		return false
	}
	switch err := s.core.Wake(ctx, alarm); {
	case err == nil:
		return false
	case errors.Is(err, sweep.ErrOutOfTime) || ctx.Err() != nil:
		s.log.WarnContext(ctx, "no time was left for an alarm; the scheduled sweep will pick the task up", "id", alarm.ID)
	default:
		s.log.ErrorContext(ctx, "sweeping a task failed", "id", alarm.ID, "error", err)
	}
	return true
}
