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

// pauseCopies is how many items hold an agent's pause. Transactions that check the same
// item conflict with each other, so each task checks only one copy. Never increase it: the
// new copies would not hold a pause that is already in force.
const pauseCopies = 16

// The attributes of a pause's copies and of the turn item. A turn is the sequence number
// of a pause or resume. Each agent has one turn item, which hands out those numbers.
const (
	// attrPaused is the boolean that a cancel's transaction checks.
	attrPaused = "paused"
	// attrPause holds the store.Pause as JSON.
	attrPause = "pause"
	// attrTurn is the turn of the change that the item holds.
	attrTurn = "turn"
	// attrDone is set on the turn item once every copy holds its change.
	attrDone = "done"
)

// pauseID is the id of one copy of an agent's pause. It cannot collide with a task's id,
// which has no dash.
func pauseID(agent string, n int64) string { return fmt.Sprintf("pause-%d-%s", n, agent) }

// turnID is the id of the turn item, which holds the latest turn and its change. If the
// first release wrote it, it holds only the turn.
func turnID(agent string) string { return "pause-turn-" + agent }

func (s *Store) notPaused(r *task.Record) *types.ConditionCheck {
	return &types.ConditionCheck{
		TableName:                 s.table,
		Key:                       key(pauseID(r.Agent, partitionOf(r.ID, pauseCopies))),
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

// SetPause implements store.Store. It writes the turn item first, so that a change that
// stops halfway can be detected and finished. It does not use one transaction over all the
// copies, because the cancels that it is meant to stop could starve that transaction.
func (s *Store) SetPause(ctx context.Context, agent string, p store.Pause) error {
	change, err := s.claimNextTurn(ctx, agent, p)
	if err == nil {
		err = s.putCopies(ctx, agent, change)
	}
	if err != nil {
		return fmt.Errorf("the pause of agent %q may be only partly changed; try again: %w", agent, err)
	}
	// The change is already in force. If this write fails, FinishPause repeats it.
	_ = s.markDone(ctx, agent, change)
	return nil
}

// Pause implements store.Store.
func (s *Store) Pause(ctx context.Context, agent string) (store.Pause, error) {
	latest, _, err := s.latestChange(ctx, agent)
	return latest.Pause, err
}

// FinishPause implements store.Store. It writes with the change's original turn, so it
// cannot undo a later change.
func (s *Store) FinishPause(ctx context.Context, agent string) (bool, error) {
	latest, turnItem, err := s.latestChange(ctx, agent)
	if err != nil || turnItem[attrDone] != nil {
		return false, err
	}
	// During a deploy, the first release may have claimed a later turn and not yet written
	// its copies.
	isCurrentTurn := latest.turn != 0 && latest.turn == turnItem.number(attrTurn)
	// Copies that already agree need the new turn too, or a delayed write from an earlier
	// change could overwrite them.
	if isCurrentTurn || latest.Partial {
		err = s.putCopies(ctx, agent, latest)
	}
	if isCurrentTurn && err == nil {
		err = s.markDone(ctx, agent, latest)
	}
	if err != nil {
		return false, fmt.Errorf("finishing the pause or resume of agent %q: %w", agent, err)
	}
	return latest.Partial, nil
}

// latestChange returns the latest change that any item holds, and the turn item. It reads
// the copies only if the turn item is not marked done.
func (s *Store) latestChange(ctx context.Context, agent string) (latest pauseChange, turnItem item, err error) {
	var copies []item
	if turnItem, err = s.get(ctx, turnID(agent)); err == nil && len(turnItem) > 0 && turnItem[attrDone] == nil {
		copies = make([]item, pauseCopies)
		err = forEachCopy(func(n int64) (err error) {
			copies[n], err = s.get(ctx, pauseID(agent, n))
			return err
		})
	}
	for _, it := range append([]item{turnItem}, copies...) {
		if err == nil && it[attrPause] != nil && it.number(attrTurn) > latest.turn {
			latest = pauseChange{turn: it.number(attrTurn)}
			err = json.Unmarshal([]byte(it.text(attrPause)), &latest.Pause)
		}
	}
	if err != nil {
		return pauseChange{}, nil, fmt.Errorf("reading the pause of agent %q: %w", agent, err)
	}
	latest.Partial = slices.ContainsFunc(copies, func(it item) bool { return it.flag(attrPaused) != latest.Paused })
	return latest, turnItem, nil
}

// claimNextTurn orders concurrent changes, so that every copy ends with the same one.
func (s *Store) claimNextTurn(ctx context.Context, agent string, p store.Pause) (change pauseChange, err error) {
	err = store.Retry(func() error {
		turnItem, err := s.get(ctx, turnID(agent))
		if err != nil {
			return err
		}
		change = pauseChange{p, turnItem.number(attrTurn) + 1}
		return s.putChange(ctx, key(turnID(agent)), change, ifEarlierTurn)
	})
	return change, err
}

// putCopies writes each copy, unless it already holds this change or a later one.
func (s *Store) putCopies(ctx context.Context, agent string, change pauseChange) error {
	return forEachCopy(func(n int64) error {
		return ignoreConflict(s.putChange(ctx, key(pauseID(agent, n)), change, ifEarlierTurn))
	})
}

func (s *Store) markDone(ctx context.Context, agent string, change pauseChange) error {
	it := key(turnID(agent))
	it[attrDone] = &types.AttributeValueMemberBOOL{Value: true}
	return ignoreConflict(s.putChange(ctx, it, change, ifSameTurn))
}

// The conditions on the item that a change replaces.
const (
	ifEarlierTurn = "attribute_not_exists(#turn) OR #turn < :turn"
	ifSameTurn    = "#turn = :turn"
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

func ignoreConflict(err error) error {
	if errors.Is(err, store.ErrConflict) {
		return nil
	}
	return err
}

// forEachCopy calls do for all the copies concurrently. A failure does not stop the other
// calls.
func forEachCopy(do func(n int64) error) error {
	var group errgroup.Group
	for n := range int64(pauseCopies) {
		group.Go(func() error { return do(n) })
	}
	return group.Wait()
}
