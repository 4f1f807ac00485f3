package task

import (
	"fmt"
	"slices"
	"strings"
)

// Part is a part of an agent's task that useby watches for change. Its number is stored.
type Part uint8

// The parts. Together they cover everything in a task but its id and state.
const (
	// PartTimestamp and PartMessage are those of the status.
	PartTimestamp Part = iota
	PartMessage
	// PartHistory is the newest message in the history.
	PartHistory
	PartMetadata
	PartArtifacts
	// PartOther is every other field, including those that useby does not know.
	PartOther
	partCount
)

var partNames = [partCount]string{"timestamp", "message", "history", "metadata", "artifacts", "other"}

// String returns the part's name in ignoreChanges.
func (p Part) String() string { return partNames[p] }

// Parts is a set of parts.
type Parts uint8

// AllParts holds every part.
const AllParts Parts = 1<<partCount - 1

// statusParts are those that change when an agent asks a new question.
const statusParts Parts = 1<<PartTimestamp | 1<<PartMessage

// PartsNamed returns the parts with these names. Any other name adds nothing.
func PartsNamed(names ...string) (parts Parts) {
	for p := range partCount {
		if slices.Contains(names, p.String()) {
			parts |= 1 << p
		}
	}
	return parts
}

// Has reports whether p is in the set.
func (s Parts) Has(p Part) bool { return s&(1<<p) != 0 }

// Names returns the name of each part in the set.
func (s Parts) Names() []string {
	names := []string{}
	for p := range partCount {
		if s.Has(p) {
			names = append(names, p.String())
		}
	}
	return names
}

// String lists the parts as ignoreChanges would.
func (s Parts) String() string { return strings.Join(s.Names(), ", ") }

// Digests holds a short digest of each part, which is empty if the task lacks that
// part. A digest stays the same while its part does, and holds none of the content.
type Digests [partCount]string

// Diff returns the parts that differ.
func (d Digests) Diff(other Digests) (parts Parts) {
	for p := range partCount {
		if d[p] != other[p] { // safeguard: every-part-counts
			parts |= 1 << p
		}
	}
	return parts
}

// MarshalText implements encoding.TextMarshaler.
func (d Digests) MarshalText() ([]byte, error) { return []byte(strings.Join(d[:], ",")), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (d *Digests) UnmarshalText(text []byte) error {
	digests := strings.Split(string(text), ",")
	if len(digests) != len(d) {
		return fmt.Errorf("%d digests, where there should be %d", len(digests), len(d))
	}
	*d = Digests(digests)
	return nil
}
