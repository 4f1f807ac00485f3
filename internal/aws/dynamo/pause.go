package dynamo

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"
	"golang.org/x/sync/errgroup"

	"github.com/useby/useby/internal/core/store"
	"github.com/useby/useby/internal/core/task"
)

// pauseCopies is how many items hold an agent's pause. Transactions that check one
// item turn each other away, so each task checks only one copy. Unlike shards it
// must not grow: the new copies would not know of a standing pause.
const pauseCopies = 16

// The attributes of a pause's copies, and of its agent's turn item.
const (
	// attrPaused is the boolean that a cancel's transaction checks.
	attrPaused = "paused"
	// attrPause holds the store.Pause as JSON.
	attrPause = "pause"
	// attrTurn is the place of the pause or resume in its agent's order of them.
	attrTurn = "turn"
	// attrDone is on the turn item once every copy holds its change.
	attrDone = "done"
)

// pauseID names one copy of an agent's pause. No task's id has a dash.
func pauseID(agent string, n int64) string { return fmt.Sprintf("pause-%d-%s", n, agent) }

// turnID names the item that counts an agent's pauses and resumes, and holds the
// latest. One that the first release wrote holds only the count.
func turnID(agent string) string { return "pause-turn-" + agent }

func (s *Store) notPaused(r *task.Record) *types.ConditionCheck {
	return &types.ConditionCheck{
		TableName:                 s.table,
		Key:                       key(pauseID(r.Agent, spread(r.ID, pauseCopies))),
		ConditionExpression:       aws.String("attribute_not_exists(#paused) OR #paused = :no"),
		ExpressionAttributeNames:  map[string]string{"#paused": attrPaused},
		ExpressionAttributeValues: item{":no": &types.AttributeValueMemberBOOL{Value: false}},
	}
}

// pauseChange is a pause or a resume, with its turn.
type pauseChange struct {
	store.Pause
	turn int64
}

// SetPause implements store.Store. The turn item is written first, so that a change
// which stops halfway can be seen and finished. One transaction over every copy could
// be starved by the cancels it is meant to stop.
func (s *Store) SetPause(ctx context.Context, agent string, p store.Pause) error {
	change, err := s.takeTurn(ctx, agent, p)
	if err == nil {
		err = s.putCopies(ctx, agent, change)
	}
	if err != nil {
		return fmt.Errorf("the pause of agent %q may be only partly changed; try again: %w", agent, err)
	}
	// The change is in force whatever comes of this, and FinishPause makes up for a failure.
	_ = s.markDone(ctx, agent, change)
	return nil
}

// Pause implements store.Store.
func (s *Store) Pause(ctx context.Context, agent string) (store.Pause, error) {
	latest, _, err := s.latestChange(ctx, agent)
	return latest.Pause, err
}

// FinishPause implements store.Store. It writes in the change's own turn, and so
// cannot undo a later one.
func (s *Store) FinishPause(ctx context.Context, agent string) (bool, error) {
	latest, last, err := s.latestChange(ctx, agent)
	if err != nil || last[attrDone] != nil {
		return false, err
	}
	// The first release may have taken a later turn, and be about to write its copies.
	isLast := latest.turn != 0 && latest.turn == last.number(attrTurn)
	// Copies that already agree need the turn too, or an earlier change could yet land on them.
	if isLast || latest.Partial {
		err = s.putCopies(ctx, agent, latest)
	}
	if isLast && err == nil {
		err = s.markDone(ctx, agent, latest)
	}
	if err != nil {
		return false, fmt.Errorf("finishing the pause or resume of agent %q: %w", agent, err)
	}
	return latest.Partial, nil
}

// latestChange returns the latest change that any item holds, and the turn item. It
// reads the copies only if that is not marked done.
func (s *Store) latestChange(ctx context.Context, agent string) (latest pauseChange, last item, err error) {
	var copies []item
	if last, err = s.get(ctx, turnID(agent)); err == nil && len(last) > 0 && last[attrDone] == nil {
		copies = make([]item, pauseCopies)
		err = eachCopy(func(n int64) (err error) {
			copies[n], err = s.get(ctx, pauseID(agent, n))
			return err
		})
	}
	for _, it := range append([]item{last}, copies...) {
		if err == nil && it[attrPause] != nil && it.number(attrTurn) > latest.turn {
			latest = pauseChange{turn: it.number(attrTurn)}
			err = json.Unmarshal([]byte(it.text(attrPause)), &latest.Pause)
		}
	}
	if err != nil {
		return pauseChange{}, nil, fmt.Errorf("reading the pause of agent %q: %w", agent, err)
	}
	latest.Partial = slices.ContainsFunc(copies, func(it item) bool { return it.flag(attrPaused) != latest.Paused })
	return latest, last, nil
}

// takeTurn orders changes that overlap, so that every copy ends with the same one.
func (s *Store) takeTurn(ctx context.Context, agent string, p store.Pause) (change pauseChange, err error) {
	err = store.Retry(func() error {
		last, err := s.get(ctx, turnID(agent))
		if err != nil {
			return err
		}
		change = pauseChange{p, last.number(attrTurn) + 1}
		return s.putChange(ctx, key(turnID(agent)), change, earlierTurn)
	})
	return change, err
}

// putCopies writes each copy, unless it already holds this change or a later one.
func (s *Store) putCopies(ctx context.Context, agent string, change pauseChange) error {
	return eachCopy(func(n int64) error {
		return unlessOvertaken(s.putChange(ctx, key(pauseID(agent, n)), change, earlierTurn))
	})
}

func (s *Store) markDone(ctx context.Context, agent string, change pauseChange) error {
	it := key(turnID(agent))
	it[attrDone] = &types.AttributeValueMemberBOOL{Value: true}
	return unlessOvertaken(s.putChange(ctx, it, change, sameTurn))
}

// The conditions on the item that a change replaces.
const (
	earlierTurn = "attribute_not_exists(#turn) OR #turn < :turn"
	sameTurn    = "#turn = :turn"
)

// putChange writes an item with the change in it, or returns store.ErrConflict.
func (s *Store) putChange(ctx context.Context, it item, change pauseChange, condition string) error {
	data, err := json.Marshal(change.Pause)
	if err != nil {
		return err
	}
	it[attrPaused], it[attrPause], it[attrTurn] = &types.AttributeValueMemberBOOL{Value: change.Paused}, text(string(data)), number(change.turn)
	return s.put(ctx, &types.Put{
		TableName:                 s.table,
		Item:                      it,
		ConditionExpression:       &condition,
		ExpressionAttributeNames:  map[string]string{"#turn": attrTurn},
		ExpressionAttributeValues: item{":turn": it[attrTurn]},
	})
}

func unlessOvertaken(err error) error {
	if errors.Is(err, store.ErrConflict) {
		return nil
	}
	return err
}

// eachCopy calls do for all the copies at once. One's failure stops no other.
func eachCopy(do func(n int64) error) error {
	var all errgroup.Group
	for n := range int64(pauseCopies) {
		all.Go(func() error { return do(n) })
	}
	return all.Wait()
}
