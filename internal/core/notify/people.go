package notify

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"slices"
	"time"
)

// noRoomWait is how long an event waits when the agenda is full.
const noRoomWait = 30 * time.Second

// tellPeople puts a batch on the destination's agenda, and sends at most one message. The
// agenda is saved first, so an event is Done only once it is counted there.
func (s *Sender) tellPeople(ctx context.Context, d Destination, jobs []*job) {
	var (
		chosen *job
		sent   digest
		h      hold
		holder = rand.Text()
	)
	err := s.updateState(ctx, d, func(st *state) {
		// A save whose reply was lost can conflict with itself, and has then taken the lease.
		st.dropLease(holder)
		chosen, h = st.plan(jobs, s.Now()), st.Hold
		if chosen != nil {
			sent, st.SendingBy = st.carriedBy(chosen.ID).Digest, holder
		}
	})
	if err != nil {
		for _, j := range jobs {
			j.fail(err)
		}
		if chosen != nil {
			// The save may have taken the lease all the same.
			s.logStateError(ctx, d, s.updateState(context.WithoutCancel(ctx), d, func(st *state) { st.dropLease(holder) }))
		}
		return
	}
	if chosen == nil {
		return
	}

	at := addresses{api: s.APIURL, console: s.ConsoleURL}
	m := newMessage(chosen.Notification, at, s.Now())
	if sent.Count > 1 {
		m = newDigestMessage(chosen.Notification, sent, at, s.Now())
	}
	err = s.sendMessage(ctx, d, m)
	s.forgetRejectedSecret(d, err)
	now := s.Now()
	h.note(now, err)
	if chosen.finish(err, Postpone, h, now); err != nil && ctx.Err() != nil {
		// It was interrupted, so the draft must stay due.
		chosen.result = Result{Verdict: Postpone}
	}
	s.saveOutcome(ctx, d, h, func(st *state) {
		st.release(holder, now)
		st.Hold.note(now, err)
		// If the count differs, a duplicate of the carrier has reopened the draft, and now carries it.
		if draft := st.carriedBy(chosen.ID); draft != nil && draft.Digest.Count == sent.Count {
			st.settle(draft, chosen, now)
		}
	})
}

// plan sets the result of each job, except one that it may return to be sent now.
func (st *state) plan(jobs []*job, now time.Time) (chosen *job) {
	carriers := st.admit(jobs, now)
	line, free := st.line(now), later(st.freeAt(now), st.Hold.Until)
	if !free.After(now) {
		free = now
		// Other news waits for a warning, even one whose carrier is elsewhere.
		i := slices.IndexFunc(line, func(d *draft) bool { return carriers[d] != nil })
		if i >= 0 && (line[i].Warning || !line[0].Warning) {
			next := line[i]
			chosen, line = carriers[next], slices.Delete(line, i, i+1)
			delete(carriers, next)
			st.take(next, now)
		}
		if chosen != nil || i > 0 {
			free = now.Add(messageInterval)
		}
	}
	for d, j := range carriers {
		// Each comes back at its own turn, so that they do not all ask every second.
		turn := free.Add(time.Duration(max(slices.Index(line, d), 0)) * messageInterval)
		j.wait(Postpone, later(d.DueAt, turn), st.Hold, now)
		st.settle(d, j, now)
	}
	return chosen
}

// admit counts each new event in a draft, and returns the batch's carriers. It sets the
// result of every other job.
func (st *state) admit(jobs []*job, now time.Time) map[*draft]*job {
	// A carrier that has arrived is not late, however long it took.
	for _, j := range jobs {
		if d := st.carriedBy(j.ID); d != nil {
			d.BackAt, d.GivenUp = now, false
		}
	}
	st.forget(now)

	carriers := map[*draft]*job{}
	for waiting := slices.Clone(jobs); len(waiting) > 0; waiting = waiting[1:] {
		j := waiting[0]
		d := st.carriedBy(j.ID)
		if d == nil {
			// A replayed digest stands for more than its own event.
			if j.Digest == nil && st.Counted.has(j.ID) {
				j.result = Result{Verdict: Done}
				continue
			}
			if d = st.add(j.content, now); d != nil && d.Carrier != j.ID {
				st.Counted.add(j.ID)
			}
		}
		if old := carriers[d]; old != nil && old.ID != d.Carrier {
			// The new event has taken over, so the old carrier is counted anew.
			waiting = append(waiting, old)
			delete(carriers, d)
		}
		switch {
		case d == nil:
			j.wait(Postpone, later(now.Add(noRoomWait), st.Hold.Until), st.Hold, now)
		case d.Carrier == j.ID && carriers[d] == nil:
			carriers[d] = j
		default:
			j.result = Result{Verdict: Done}
		}
	}
	return carriers
}

// settle makes a draft agree with its carrier's result.
func (st *state) settle(d *draft, carrier *job, now time.Time) {
	d.BackAt = now.Add(carrier.result.Wait)
	switch carrier.result.Verdict {
	case Done:
		st.remove(d)
	case Retry:
		// It takes events again, or a dead destination would collect a draft for each wait.
		d.DueAt, d.Closed = d.BackAt, false
	case GiveUp:
		// The draft stays a while, in case useby dies before the carrier is set aside.
		d.Closed, d.GivenUp = true, true
		if body, err := json.Marshal(content{carrier.Notification, &d.Digest}); err == nil && d.Digest.Count > 1 {
			carrier.result.Body = body
		}
	}
}
