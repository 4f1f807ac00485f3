package meter

import (
	"encoding/json"
	"strings"

	"github.com/useby/useby/internal/aws/deployment"
	"github.com/useby/useby/internal/testkit/localaws/awscall"
)

// The bytes that one unit covers.
const (
	readUnit  = 4 << 10
	writeUnit = 1 << 10
)

// item is a table's item on the wire, with the types of attribute that useby writes.
type item map[string]struct {
	S, N string
	B    []byte
	BOOL *bool
}

func (it item) size() (bytes int) {
	for name, value := range it {
		bytes += len(name) + len(value.S) + len(value.B)
		if value.N != "" || value.BOOL != nil {
			// A number takes a byte, and one more for each two digits. A boolean takes a byte.
			bytes += 1 + (len(strings.Trim(value.N, "-0"))+1)/2
		}
	}
	return bytes
}

// stored is what the price of an item's next write depends on.
type stored struct {
	size int
	// indexKeys holds its key in each index, which is empty if the item is not there.
	indexKeys [2]string
}

// write is a write of one item, or a transaction's check on one.
type write struct{ Key, Item item }

// addUnits counts what a call to DynamoDB costs, and records what it changed.
func (m *Meter) addUnits(c *Counts, call awscall.Call, succeeded bool, reply []byte) {
	var in struct {
		write
		ConsistentRead bool
		TransactItems  []map[string]write
	}
	if json.Unmarshal(call.Body, &in) != nil {
		return
	}
	switch call.Name {
	case "dynamodb:GetItem", "dynamodb:Query", "dynamodb:Scan":
		c.ReadUnits += readUnits(reply, in.ConsistentRead)
	case "dynamodb:BatchGetItem":
		c.ReadUnits += batchReadUnits(reply)
	case "dynamodb:PutItem", "dynamodb:DeleteItem":
		m.addWrite(c, in.write, 1, succeeded)
	case "dynamodb:TransactWriteItems":
		for _, part := range in.TransactItems {
			for kind, w := range part {
				m.addWrite(c, w, 2, succeeded && kind != "ConditionCheck")
			}
		}
	}
}

// readUnits counts the items in the reply. Without a filter, those are the items that were read.
func readUnits(reply []byte, consistent bool) float64 {
	var out struct {
		Item  item
		Items []item
	}
	_ = json.Unmarshal(reply, &out) // A reply with no item costs the minimum.
	size := out.Item.size()
	for _, it := range out.Items {
		size += it.size()
	}
	units := float64(chunks(size, readUnit))
	if !consistent {
		return units / 2
	}
	return units
}

// batchReadUnits rounds each item up by itself. useby's batches are eventually consistent.
func batchReadUnits(reply []byte) (units float64) {
	var out struct{ Responses map[string][]item }
	_ = json.Unmarshal(reply, &out) // A call that failed read nothing.
	for _, items := range out.Responses {
		for _, it := range items {
			units += float64(chunks(it.size(), readUnit)) / 2
		}
	}
	return units
}

// addWrite charges for the larger of the old item and the new, even if the write's
// condition failed. A transaction multiplies that, but not what the index costs.
func (m *Meter) addWrite(c *Counts, w write, times int, applied bool) {
	id := w.Key[deployment.AttrID].S + w.Item[deployment.AttrID].S
	before, after := m.items[id], stored{size: w.Item.size()}
	if at := w.Item[deployment.AttrSweepAt].N; at != "" {
		after.indexKeys[0] = w.Item[deployment.AttrShard].N + " " + at
	}
	after.indexKeys[1] = w.Item[deployment.AttrParent].S
	c.WriteUnits += times * chunks(max(before.size, after.size), writeUnit)
	if !applied {
		return
	}
	if m.items == nil {
		m.items = map[string]stored{}
	}
	m.items[id] = after
	c.TableBytes += after.size - before.size
	// A new key in an index is one write to remove the old entry, and one to add its own.
	for i, old := range before.indexKeys {
		for _, key := range []string{old, after.indexKeys[i]} {
			if key != "" && old != after.indexKeys[i] {
				c.WriteUnits++
				c.IndexWriteUnits++
			}
		}
	}
}
