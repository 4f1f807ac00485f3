package reply

import (
	"time"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/useby/useby/internal/a2a/loose"
	"github.com/useby/useby/internal/core/task"
)

// Proto is the Format of gRPC. It walks the wire format, since decoding would fail
// on one bad string and can take fifty times a message's size.
type Proto struct {
	// Schema describes the reply: either version's Task, SendMessageResponse or ListTasksResponse.
	Schema protoreflect.MessageDescriptor
}

// The field numbers, which are the same in both versions.
const (
	taskID, taskContext, taskStatus, taskArtifacts = 1, 2, 3, 4
	taskHistory, taskMetadata                      = 5, 6
	statusState, statusMessage, statusTimestamp    = 1, 2, 3
	timestampSeconds, timestampNanos               = 1, 2
	sentTask                                       = 1
	pageTasks, pageNext                            = 1, 2
)

// Task implements Format.
func (p Proto) Task(body []byte) (t Task, ok bool) {
	if p.Schema.Name() != "SendMessageResponse" {
		t = protoTask(body, p.Schema)
	} else {
		walk(body, func(f field) {
			if f.number == sentTask {
				t = protoTask(f.bytes, child(p.Schema, sentTask))
			}
		})
	}
	return t, t.readable()
}

// Page implements Format.
func (p Proto) Page(body []byte) (Page, bool) {
	var page Page
	whole := walk(body, func(f field) {
		switch f.number {
		case pageTasks:
			page.add(protoTask(f.bytes, child(p.Schema, pageTasks)))
		case pageNext:
			page.Next = string(f.bytes)
		}
	})
	return page, whole
}

func protoTask(data []byte, schema protoreflect.MessageDescriptor) Task {
	var (
		t    Task
		sums sums
	)
	whole := walk(data, func(f field) {
		switch f.number {
		case taskID:
			t.ID = string(f.bytes)
		case taskStatus:
			t.readProtoStatus(f.bytes, child(schema, taskStatus), &sums)
		case taskHistory:
			sums[task.PartHistory] = f.sum(schema)
		case taskMetadata:
			sums[task.PartMetadata] = f.sum(schema)
		case taskArtifacts:
			sums[task.PartArtifacts] = sums[task.PartArtifacts].Then(f.sum(schema))
			t.ArtifactBytes += len(f.bytes)
		case taskContext:
			t.ContextID = string(f.bytes)
			fallthrough
		default:
			sums.addOther(loose.Sum(f.number), f.sum(schema))
		}
	})
	if !whole {
		return Task{}
	}
	t.Digests = sums.digests()
	return t
}

func (t *Task) readProtoStatus(data []byte, schema protoreflect.MessageDescriptor, sums *sums) {
	walk(data, func(f field) {
		switch f.number {
		case statusState:
			t.State = stateNumbered(f.varint)
		case statusMessage:
			sums[task.PartMessage] = f.sum(schema)
		case statusTimestamp:
			sums[task.PartTimestamp], t.Timestamp = f.sum(schema), protoTimestamp(f.bytes)
		default:
			sums.addOther(loose.Sum(f.number).Then(taskStatus), f.sum(schema))
		}
	})
}

func protoTimestamp(data []byte) task.Time {
	const year10000 = 253402300800
	var seconds, nanos uint64
	walk(data, func(f field) {
		switch f.number {
		case timestampSeconds:
			seconds = f.varint
		case timestampNanos:
			nanos = f.varint
		}
	})
	if seconds >= year10000 || nanos >= uint64(time.Second) {
		return 0
	}
	return task.At(time.Unix(int64(seconds), int64(nanos)))
}

// protoSum sums a message without regard to the order of its maps' entries, which
// changes from one reply to the next.
func protoSum(data []byte, schema protoreflect.MessageDescriptor, depth int) loose.Sum {
	if schema == nil || depth == 0 {
		return loose.SumOf(data)
	}
	var ordered, unordered loose.Sum
	walk(data, func(f field) {
		inner := child(schema, f.number)
		sum := loose.Sum(f.number).Then(loose.Sum(f.varint)).Then(protoSum(f.bytes, inner, depth-1))
		if inner != nil && inner.IsMapEntry() {
			unordered += sum
		} else {
			ordered = ordered.Then(sum)
		}
	})
	return ordered + unordered
}

// child returns the schema of a field that holds a message, or else nil.
func child(schema protoreflect.MessageDescriptor, number protowire.Number) protoreflect.MessageDescriptor {
	if field := schema.Fields().ByNumber(number); field != nil {
		return field.Message()
	}
	return nil
}

// field is one field on the wire. Its value is in varint if it is one, and else in bytes.
type field struct {
	number protowire.Number
	varint uint64
	bytes  []byte
}

// sum sums the value of a field of the given message.
func (f field) sum(message protoreflect.MessageDescriptor) loose.Sum {
	return loose.Sum(f.varint).Then(protoSum(f.bytes, child(message, f.number), loose.MaxDepth))
}

// walk visits a message's fields, and reports whether it got to the end.
func walk(data []byte, visit func(field)) bool {
	for len(data) > 0 {
		number, kind, n := protowire.ConsumeTag(data)
		if n < 0 {
			return false
		}
		f, value := field{number: number}, data[n:]
		switch kind {
		case protowire.VarintType:
			f.varint, n = protowire.ConsumeVarint(value)
		case protowire.BytesType:
			f.bytes, n = protowire.ConsumeBytes(value)
		default:
			n = protowire.ConsumeFieldValue(number, kind, value)
			f.bytes = value[:max(n, 0)]
		}
		if n < 0 {
			return false
		}
		visit(f)
		data = value[n:]
	}
	return true
}
