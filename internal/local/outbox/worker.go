package outbox

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"go.etcd.io/bbolt"

	"github.com/useby/useby/internal/core/notify"
)

const (
	// inFlight is how many deliveries one destination is sent at a time.
	inFlight = 8
	// lookEvery bounds a worker's sleep, since a timer does not follow the wall clock.
	lookEvery = time.Minute
	// diskRest keeps a full disk from having one delivery sent over and over.
	diskRest = time.Minute
	// expireEvery is how often deliveries that were kept long enough are deleted.
	expireEvery = time.Hour
)

// Sender makes one attempt at a delivery, as notify.Sender does.
type Sender interface {
	Attempt(ctx context.Context, destination string, body []byte, attempt int) *notify.Failure
}

// Run delivers until the context ends. An attempt that is cut short does not count.
func (o *Outbox) Run(ctx context.Context, sender Sender, log *slog.Logger) {
	var workers sync.WaitGroup
	defer workers.Wait()
	for _, d := range o.destinations {
		w := &worker{Outbox: o, destination: d.ID, sender: sender, log: log, busy: map[string]bool{}, done: make(chan string, inFlight)}
		workers.Go(func() { w.run(ctx) })
	}
	for ctx.Err() == nil {
		if err := o.tidy(ctx, log); err != nil {
			log.ErrorContext(ctx, "tidying the outbox failed", "error", err)
		}
		pause(ctx, expireEvery)
	}
}

// worker delivers to one destination, and shares nothing with the others but the file.
type worker struct {
	*Outbox
	destination string
	sender      Sender
	log         *slog.Logger
	// busy holds the keys of the deliveries in flight, which done takes back.
	busy    map[string]bool
	done    chan string
	flights sync.WaitGroup
}

func (w *worker) run(ctx context.Context) {
	defer w.flights.Wait()
	for ctx.Err() == nil {
		select {
		case <-time.After(w.launch(ctx)):
		case key := <-w.done:
			delete(w.busy, key)
		case <-w.bells[w.destination]:
		case <-ctx.Done():
		}
	}
}

// launch starts as many due deliveries as there is room for, and returns how long
// there will be no more.
func (w *worker) launch(ctx context.Context) time.Duration {
	idle := lookEvery
	err := w.db.View(func(tx *bbolt.Tx) error {
		cursor := pending(tx, w.destination).Cursor()
		for key, value := cursor.First(); key != nil && len(w.busy) < inFlight; key, value = cursor.Next() {
			if wait := time.Until(timeOf(key)); wait > 0 {
				idle = min(idle, wait)
				break
			}
			if key := string(key); !w.busy[key] {
				d := read(value)
				w.busy[key] = true
				w.flights.Go(func() {
					w.deliver(ctx, []byte(key), d)
					w.done <- key
				})
			}
		}
		return nil
	})
	if err != nil {
		w.log.ErrorContext(ctx, "reading the outbox failed", "error", err)
	}
	return idle
}

func (w *worker) deliver(ctx context.Context, key []byte, d delivery) {
	d.Destination, d.Attempts = w.destination, d.Attempts+1
	failure := w.sender.Attempt(ctx, w.destination, d.Body, d.Attempts)
	if failure != nil && ctx.Err() != nil {
		return
	}
	err := w.db.Update(func(tx *bbolt.Tx) error {
		if err := pending(tx, w.destination).Delete(key); err != nil || failure == nil {
			return err
		}
		d.Error = failure.Reason
		if failure.Wait == 0 {
			return put(tx.Bucket(failedBucket), d, time.Now())
		}
		return w.queue(tx, d, time.Now().Add(failure.Wait))
	})
	if err != nil {
		w.log.ErrorContext(ctx, "writing the outbox failed, so a delivery will be made again", "error", err)
		pause(ctx, diskRest)
	}
}

func pause(ctx context.Context, d time.Duration) {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
}
