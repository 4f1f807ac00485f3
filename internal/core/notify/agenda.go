package notify

import (
	"cmp"
	"maps"
	"slices"
	"time"
)

// digestWaits is the time between one topic's messages, while its events keep coming.
var digestWaits = []time.Duration{minDigestWait, 30 * time.Second, 2 * time.Minute, 5 * time.Minute, maxDigestWait}

const (
	minDigestWait, maxDigestWait = 5 * time.Second, 15 * time.Minute
	// quietTime is how long after its wait a topic with no events starts again.
	quietTime = time.Minute
	// messageInterval is Slack's limit. It is well within that of SNS, which suspends an email
	// subscription that gets over ten messages a second.
	messageInterval = time.Second
	// sendLease is the longest that saving a turn, sending its message and the pause after it can
	// take. It runs out only if the process dies, or cannot save the outcome.
	sendLease = stateTimeout + timeout + messageInterval
	// lateAfter is how long a carrier may be overdue before others stop relying on it.
	lateAfter = 10 * time.Second
	// maxDrafts keeps the agenda within a DynamoDB item. Warnings have some extra room.
	maxDrafts, extraWarningDrafts = 96, 32
	// maxOpenDrafts stops one topic from filling the agenda while its messages are being retried.
	maxOpenDrafts = 3
	// maxWarningsInARow lets other news through a steady flow of warnings.
	maxWarningsInARow = 10
)

// agenda holds the messages that a destination for people is yet to get.
//
// It needs no timer. The event that starts a draft stays in the destination's queue as the
// draft's carrier, and is postponed until the draft is due. Later events are counted in the
// draft, and leave the queue. So a digest is retried and replayed like any delivery.
type agenda struct {
	Drafts []*draft `json:"drafts,omitempty"`
	// Topics holds the topics that have had a draft lately.
	Topics map[string]rhythm `json:"topics,omitempty"`
	// Counted holds the latest events that left the queue for a digest.
	Counted recentEvents `json:"counted,omitempty"`
	// NextAt is the earliest time for the next message.
	NextAt time.Time `json:"nextAt,omitzero"`
	// SendingUntil is a lease on the destination, held while a message is being sent. Otherwise
	// slow requests that began a second apart could all arrive together.
	SendingUntil time.Time `json:"sendingUntil,omitzero"`
	// SendingBy is a random token of the lease's holder.
	SendingBy string `json:"sendingBy,omitempty"`
	// WarningsInARow counts the warnings since the last other message, up to maxWarningsInARow.
	WarningsInARow int `json:"warningsInARow,omitempty"`
}

// draft is a message that has not been sent.
type draft struct {
	Topic   string    `json:"topic"`
	Warning bool      `json:"warning,omitempty"`
	Digest  digest    `json:"digest"`
	DueAt   time.Time `json:"dueAt"`
	// Carrier is the id of an event, whose task is the digest's first example. BackAt is when
	// the queue should next deliver it.
	Carrier string    `json:"carrier"`
	BackAt  time.Time `json:"backAt"`
	// Closed says that it takes no more events: it is a topic's first, or is being sent.
	Closed bool `json:"closed,omitempty"`
	// GivenUp says that its digest went with the carrier, to be kept for replay.
	GivenUp bool `json:"givenUp,omitempty"`
}

func (d *draft) late(now time.Time) bool { return now.Sub(d.BackAt) > lateAfter }

// rhythm is when a topic's latest draft was due, and which of digestWaits follows it.
type rhythm struct {
	Last time.Time `json:"last"`
	Step int       `json:"step"`
}

func (r rhythm) next() time.Time { return r.Last.Add(digestWaits[min(r.Step, len(digestWaits)-1)]) }

// carriedBy returns the draft whose carrier is this event, or nil.
func (a *agenda) carriedBy(eventID string) *draft {
	if i := slices.IndexFunc(a.Drafts, func(d *draft) bool { return d.Carrier == eventID }); i >= 0 {
		return a.Drafts[i]
	}
	return nil
}

// add counts an event in a draft, and returns the draft. It returns nil if there is no room.
func (a *agenda) add(c content, now time.Time) *draft {
	name, warning := topic(c.Notification), IsWarning(c.Notification)
	// A warning must leave time to act. It starts a draft that is due well before the latest
	// that it accepts, so that warnings with similar times share one.
	preferred, longest := maxDigestWait, maxDigestWait
	if left := c.Task.CancelAt.Sub(now); warning && left > 0 {
		preferred, longest = min(max(left/3, minDigestWait), maxDigestWait), min(max(left/2, minDigestWait), maxDigestWait)
	}

	open := slices.DeleteFunc(slices.Clone(a.Drafts), func(d *draft) bool { return d.Topic != name || d.Closed })
	if i := slices.IndexFunc(open, func(d *draft) bool { return d.DueAt.Sub(now) <= longest }); i >= 0 {
		if d := open[i]; d.late(now) {
			// The carrier is behind a backlog, or its process died.
			d.handTo(c, now)
		} else {
			d.Digest = d.Digest.plus(c.digest())
		}
		return open[i]
	}
	if len(open) >= maxOpenDrafts || !a.makeRoom(warning) {
		if len(open) == 0 {
			return nil
		}
		// The older drafts keep their carriers, so a dead destination still raises an alarm.
		d := open[len(open)-1]
		d.handTo(c, now)
		d.DueAt = now.Add(preferred)
		return d
	}

	d := &draft{Topic: name, Warning: warning, Digest: c.digest(), DueAt: now, Carrier: c.ID, BackAt: now}
	r, recent := a.Topics[name]
	if recent {
		d.DueAt = earlier(later(r.next(), now), now.Add(preferred))
		r.Step++
	} else {
		d.Closed = true
	}
	if a.Topics == nil {
		a.Topics = map[string]rhythm{}
	}
	a.Topics[name], a.Drafts = rhythm{Last: d.DueAt, Step: r.Step}, append(a.Drafts, d)
	return d
}

// makeRoom reports whether there is room for another draft. One that was given up on makes way.
func (a *agenda) makeRoom(warning bool) bool {
	room := maxDrafts
	if warning {
		room += extraWarningDrafts
	}
	for len(a.Drafts) >= room {
		i := slices.IndexFunc(a.Drafts, func(d *draft) bool { return d.GivenUp })
		if i < 0 {
			return false
		}
		a.remove(a.Drafts[i])
	}
	return true
}

// handTo makes a new event the draft's carrier. The old one is counted anew when it arrives.
func (d *draft) handTo(c content, now time.Time) {
	rest := d.Digest
	rest.Count, rest.Examples = rest.Count-1, rest.Examples[min(1, len(rest.Examples)):]
	d.Digest, d.Carrier, d.BackAt = c.digest().plus(rest), c.ID, now
}

// line returns the drafts that are due: warnings in the order of their cancels, and then the
// oldest. It leaves out those that cannot be expected to take their turn.
func (a *agenda) line(now time.Time) []*draft {
	due := slices.DeleteFunc(slices.Clone(a.Drafts), func(d *draft) bool { return d.DueAt.After(now) || d.late(now) || d.GivenUp })
	slices.SortStableFunc(due, func(x, y *draft) int {
		switch {
		case x.Warning == y.Warning:
			return cmp.Or(x.Digest.FirstCancel.Compare(y.Digest.FirstCancel), x.DueAt.Compare(y.DueAt))
		case x.Warning:
			return -1
		}
		return 1
	})
	if i := slices.IndexFunc(due, func(d *draft) bool { return !d.Warning }); i > 0 && a.WarningsInARow == maxWarningsInARow {
		return slices.Concat(due[i:i+1], due[:i], due[i+1:])
	}
	return due
}

// freeAt returns the earliest time for the next message.
func (a *agenda) freeAt(now time.Time) time.Time {
	if now.Before(a.SendingUntil) {
		// The message that is being sent is probably about to arrive.
		return later(a.NextAt, now.Add(messageInterval))
	}
	return a.NextAt
}

// take closes the draft that is about to be sent, and takes the lease.
func (a *agenda) take(d *draft, now time.Time) {
	d.Closed, d.BackAt, a.SendingUntil = true, now, now.Add(sendLease)
	if a.WarningsInARow = min(a.WarningsInARow+1, maxWarningsInARow); !d.Warning {
		a.WarningsInARow = 0
	}
}

// release ends a lease. The pause starts now, because a slow request may have only just arrived.
func (a *agenda) release(holder string, now time.Time) {
	a.NextAt = later(a.NextAt, now.Add(messageInterval))
	a.dropLease(holder)
}

// dropLease ends the lease, if this is its holder.
func (a *agenda) dropLease(holder string) {
	if a.SendingBy == holder {
		a.SendingUntil, a.SendingBy = time.Time{}, ""
	}
}

func (a *agenda) remove(d *draft) {
	a.Drafts = slices.DeleteFunc(a.Drafts, func(other *draft) bool { return other == d })
}

// forget drops the topics that have gone quiet, and the drafts whose carriers are long gone.
func (a *agenda) forget(now time.Time) {
	maps.DeleteFunc(a.Topics, func(name string, r rhythm) bool {
		return now.Sub(r.next()) > quietTime && !slices.ContainsFunc(a.Drafts, func(d *draft) bool { return d.Topic == name })
	})
	a.Drafts = slices.DeleteFunc(a.Drafts, func(d *draft) bool {
		// These lose nothing, because the carrier holds all that the draft does.
		if d.GivenUp || d.Digest.Count == 1 {
			return now.Sub(d.BackAt) > time.Hour
		}
		return now.Sub(d.BackAt) > Retention
	})
	if len(a.Drafts) == 0 && now.Sub(a.NextAt) > time.Hour {
		// A repeat would have come by now, and these would add to the price of every write.
		a.Counted = nil
	}
}
