// Package reply reads what agents send. useby needs only a task's id, its state and
// signs of change, so nothing else in a reply is decoded, and nothing else can fail it.
package reply

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	"strconv"
	"strings"

	"github.com/useby/useby/internal/a2a/loose"
	"github.com/useby/useby/internal/core/task"
	"github.com/useby/useby/shared/api"
)

// Task is a task as an agent described it.
type Task struct {
	ID string
	task.Snapshot
}

// Page is one page of ListTasks.
type Page struct {
	Tasks []Task
	// Unreadable counts the entries that had no id or no known state.
	Unreadable int
	Next       string
}

// Format reads the bodies of successful replies in one encoding.
type Format interface {
	// Task reports false unless the body holds a task with an id and a known state.
	Task(body []byte) (Task, bool)
	// Page reports false unless the body is a list of tasks, which may be empty.
	Page(body []byte) (Page, bool)
}

func (t Task) readable() bool { return t.ID != "" && t.State != "" }

func (p *Page) add(t Task) {
	if t.readable() {
		p.Tasks = append(p.Tasks, t)
	} else {
		p.Unreadable++
	}
}

// numbered holds the states by their numbers in protobuf, the same in both versions.
var numbered = [...]api.State{
	1: api.StateSubmitted, 2: api.StateWorking, 3: api.StateCompleted, 4: api.StateFailed,
	5: api.StateCanceled, 6: api.StateInputRequired, 7: api.StateRejected, 8: api.StateAuthRequired,
}

func stateNumbered(n uint64) api.State {
	if n >= uint64(len(numbered)) {
		return ""
	}
	return numbered[n]
}

// stateNamed reads any version's or language's spelling of a state. It makes no
// guess at a word that A2A does not have.
func stateNamed(name string) api.State {
	if n, err := strconv.ParseUint(name, 10, 64); err == nil {
		return stateNumbered(n)
	}
	name = strings.TrimPrefix(letters(name), "taskstate")
	if name == "cancelled" {
		return api.StateCanceled
	}
	for _, state := range numbered {
		if name == letters(string(state)) {
			return state
		}
	}
	return ""
}

// letters drops case and punctuation, which is all that most spellings differ in.
func letters(word string) string {
	return strings.Map(func(r rune) rune {
		if strings.ContainsRune("_-+. ", r) {
			return -1
		}
		return r
	}, strings.ToLower(word))
}

// sums holds a checksum of each part of a task, which is zero for a part that it lacks.
type sums [len(task.Digests{})]loose.Sum

// addOther adds a field that belongs to no named part. Their order does not matter.
func (s *sums) addOther(field, value loose.Sum) {
	if value != 0 {
		s[task.PartOther] += field.Then(value)
	}
}

// digests gives each sum eight characters that cannot be worked back to it.
func (s *sums) digests() (digests task.Digests) {
	for part, sum := range s {
		if sum != 0 {
			hash := sha256.Sum256(binary.BigEndian.AppendUint64(nil, uint64(sum)))
			digests[part] = base64.RawURLEncoding.EncodeToString(hash[:6])
		}
	}
	return digests
}
