package refresh

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

const (
	timeout  = 15 * time.Second
	lifetime = 10 * time.Minute
	due      = 8 * time.Minute
	backoff  = 5 * time.Second
)

var errDown = errors.New("down")

// issuer is a Value whose fetches give 1, 2, 3 and so on.
type issuer struct {
	Value[int32]
	t       *testing.T
	fetches atomic.Int32
	// While slow is set, a new fetch waits for its outcome on replies.
	slow    atomic.Bool
	replies chan error
	frozen  atomic.Int64
}

func simulate(t *testing.T, test func(t *testing.T, i *issuer)) {
	synctest.Test(t, func(t *testing.T) {
		i := &issuer{t: t, replies: make(chan error)}
		i.Value = Value[int32]{Fetch: i.fetch, Timeout: timeout, MaxWait: time.Second, Now: i.now}
		test(t, i)
		advance(timeout)
	})
}

func (i *issuer) now() time.Time { return time.Now().Add(time.Duration(i.frozen.Load())) }

// freeze moves the clock while nothing runs.
func (i *issuer) freeze(d time.Duration) {
	synctest.Wait()
	i.frozen.Add(int64(d))
}

func advance(d time.Duration) {
	<-time.After(d)
	synctest.Wait()
}

func (i *issuer) fetch(ctx context.Context, began time.Time) Result[int32] {
	n := i.fetches.Add(1)
	var err error
	if i.slow.Load() {
		select {
		case err = <-i.replies:
		case <-ctx.Done():
			err = errDown
		}
	}
	if err != nil {
		return Result[int32]{Err: err, RefreshAt: i.now().Add(backoff)}
	}
	return Result[int32]{Value: n, RefreshAt: began.Add(due), ExpiresAt: began.Add(lifetime)}
}

func (i *issuer) reply(err error) {
	i.replies <- err
	synctest.Wait()
}

// want checks what ten concurrent callers get, and how long they wait for it.
func (i *issuer) want(value int32, err error, wait time.Duration) {
	i.t.Helper()
	began := time.Now()
	var callers sync.WaitGroup
	for range 10 {
		callers.Go(func() {
			if got, gotErr := i.Get(i.t.Context()); got != value || !errors.Is(gotErr, err) {
				i.t.Errorf("got %d, %v; want %d, %v", got, gotErr, value, err)
			}
		})
	}
	callers.Wait()
	if waited := time.Since(began); waited != wait {
		i.t.Errorf("the callers waited %s, want %s", waited, wait)
	}
}

// startRefresh leaves value 1 in the cache, and the second fetch in the background.
func (i *issuer) startRefresh() {
	i.want(1, nil, 0)
	advance(due)
	i.slow.Store(true)
	i.want(1, nil, 0)
	synctest.Wait()
	i.slow.Store(false)
}

func TestAValueIsReplacedInTheBackground(t *testing.T) {
	simulate(t, func(_ *testing.T, i *issuer) {
		i.startRefresh()
		i.reply(nil)
		i.want(2, nil, 0)
	})
}

func TestAFailureIsKeptUntilItsBackoffEnds(t *testing.T) {
	simulate(t, func(_ *testing.T, i *issuer) {
		i.slow.Store(true)
		i.want(0, errDown, timeout)
		i.slow.Store(false)
		i.want(0, errDown, 0)
		advance(backoff)
		i.want(2, nil, 0)
	})
}

func TestASlowFetchIsSharedAndNotTakenForFrozen(t *testing.T) {
	simulate(t, func(t *testing.T, i *issuer) {
		i.slow.Store(true)
		for range 3 {
			ctx, stop := context.WithTimeout(t.Context(), time.Second)
			if _, err := i.Get(ctx); !errors.Is(err, ErrPending) {
				t.Errorf("got %v, want %v", err, ErrPending)
			}
			stop()
			advance(3 * time.Second)
		}
		i.reply(nil)
		i.want(1, nil, 0)
	})
}

func TestASuspectValueIsUsedIfNothingBetterComes(t *testing.T) {
	simulate(t, func(_ *testing.T, i *issuer) {
		i.want(1, nil, 0)
		i.Suspect(backoff)
		i.want(1, nil, 0)
		advance(backoff)
		i.want(2, nil, 0)

		i.slow.Store(true)
		i.Suspect(0)
		i.want(2, nil, i.MaxWait)
		i.want(2, nil, 0)
	})
}

func TestAFrozenFetchDelaysAndFailsNoCaller(t *testing.T) {
	needs := map[string]func(*issuer){
		"expired":  func(i *issuer) { i.freeze(time.Hour) },
		"revoked":  func(i *issuer) { i.freeze(backoff); i.Expire() },
		"rejected": func(i *issuer) { i.freeze(backoff); i.Suspect(0) },
	}
	for name, need := range needs {
		t.Run(name, func(t *testing.T) {
			simulate(t, func(_ *testing.T, i *issuer) {
				i.startRefresh()
				need(i)
				i.want(3, nil, 0)
			})
		})
	}
}

func TestAFrozenFetchsFailureStartsNoBackoff(t *testing.T) {
	simulate(t, func(_ *testing.T, i *issuer) {
		i.startRefresh()
		i.freeze(time.Hour)
		advance(time.Second)
		i.reply(errDown)
		i.want(3, nil, 0)
	})
}

func TestAFrozenFetchsValueIsKeptForWhatIsLeftOfItsLife(t *testing.T) {
	for freeze, want := range map[time.Duration]int32{time.Minute: 2, lifetime: 3} {
		simulate(t, func(_ *testing.T, i *issuer) {
			i.startRefresh()
			i.freeze(freeze)
			i.reply(nil)
			i.want(want, nil, 0)
		})
	}
}

func TestACallerThatWasFrozenTooFetchesAgain(t *testing.T) {
	simulate(t, func(_ *testing.T, i *issuer) {
		i.slow.Store(true)
		var waiting sync.WaitGroup
		waiting.Go(func() { i.want(2, nil, 0) })
		i.freeze(time.Hour)
		i.slow.Store(false)
		i.reply(errDown)
		waiting.Wait()
	})
}
