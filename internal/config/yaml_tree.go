package config

import (
	"strings"
	"unicode"

	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/token"
)

// A tree's size is the bytes of its text, plus nodeOverheadBytes for each node.
const (
	nodeOverheadBytes = 16
	maxTreeBytes      = 4 * maxFileBytes
)

type kind int

const (
	empty kind = iota
	scalar
	list
	mapping
	// invalid marks a node whose fault is already reported, so that it gets no second one.
	invalid
)

// node is a YAML value with its aliases and merges resolved. A scalar keeps the
// text that was typed, because YAML's type inference turns 007 into 7.
type node struct {
	kind    kind
	at      position
	text    string
	items   []*node
	entries []entry
	// size includes all descendants, counted again for each alias that repeats them.
	size int
}

// withPosition returns a shallow copy of n whose faults are reported at another position.
func (n *node) withPosition(at position) *node {
	moved := *n
	moved.at = at
	return &moved
}

// entry is a key of a mapping, with its position and its value.
type entry struct {
	key   string
	at    position
	value *node
}

// parseTree returns the file's content, or nil after adding a fault.
func parseTree(source string, found *faults) *node {
	document := parseDocument(source, found)
	if document == nil {
		return nil
	}
	b := treeBuilder{faults: found, anchors: map[string]*node{}}
	root := b.build(document)
	if b.tooLarge {
		return nil
	}
	return root
}

// treeBuilder converts go-yaml's syntax tree to nodes.
//
// go-yaml's decoder cannot do this job. It lets the last key win a merge, so that
// {ttl: 4h, <<: *short} gets the short ttl. It also stops at the first error, and has no
// limit on the expansion of aliases.
type treeBuilder struct {
	faults   *faults
	anchors  map[string]*node
	tooLarge bool
}

func (b *treeBuilder) build(from ast.Node) *node {
	if from == nil || b.tooLarge {
		return &node{}
	}
	n := &node{at: positionOf(from.GetToken()), size: nodeOverheadBytes}
	switch from := from.(type) {
	case *ast.NullNode:
		n.kind = empty
	case *ast.AnchorNode:
		return b.anchor(from)
	case *ast.AliasNode:
		return b.alias(from)
	case *ast.MappingNode:
		b.fillMapping(n, from.Values)
	case *ast.MappingValueNode:
		b.fillMapping(n, []*ast.MappingValueNode{from})
	case *ast.SequenceNode:
		n.kind = list
		for _, item := range from.Values {
			child := b.build(item)
			n.items = append(n.items, child)
			b.addSize(n, child)
		}
	case *ast.LiteralNode:
		b.fillScalar(n, from.Value.Value)
	default:
		b.fillScalar(n, from.GetToken().Value)
	}
	return n
}

func (b *treeBuilder) addSize(parent, child *node) {
	parent.size += child.size
	if parent.size > maxTreeBytes && !b.tooLarge {
		b.tooLarge = true
		b.faults.add(child.at, "aliases make the file too large; write out what is needed, without aliases of aliases")
	}
}

func (b *treeBuilder) anchor(from *ast.AnchorNode) *node {
	name := from.Name.GetToken().Value
	if first, exists := b.anchors[name]; exists {
		// YAML allows it, but a block that was copied with its anchor would silently
		// change what every later alias means.
		b.faults.add(positionOf(from.Start), "the anchor %s is already set on line %d; give this one another name", quote(name), first.at.line)
	}
	n := b.build(from.Value)
	b.anchors[name] = n.withPosition(positionOf(from.Start))
	return n
}

func (b *treeBuilder) alias(from *ast.AliasNode) *node {
	name, at := from.Value.GetToken().Value, positionOf(from.Start)
	target, known := b.anchors[name]
	if !known {
		b.faults.add(at, "the alias %s has no anchor above it; mark the value to reuse with & and the same name", quote(name))
		return &node{kind: invalid, at: at}
	}
	return target.withPosition(at)
}

func unprintable(r rune) bool { return r == unicode.ReplacementChar || !unicode.IsGraphic(r) }

func (b *treeBuilder) fillScalar(n *node, text string) {
	n.kind, n.text = scalar, strings.TrimSpace(text)
	n.size += len(text)
	for _, r := range n.text {
		switch {
		case r == unicode.ReplacementChar:
			b.faults.add(n.at, "this text is not UTF-8; save the file as UTF-8")
		case unprintable(r):
			b.faults.add(n.at, "this text holds the invisible character %U; type it again", r)
		default:
			continue
		}
		n.kind = invalid
		return
	}
}

// fillMapping follows YAML's rule for merges: an explicit key overrides a merged one,
// before or after it, and an earlier merged key overrides a later one.
func (b *treeBuilder) fillMapping(n *node, pairs []*ast.MappingValueNode) {
	n.kind = mapping
	var merged []entry
	keyLines := map[string]int{}
	for i, pair := range pairs {
		key, child := b.build(pair.Key), b.build(pair.Value)
		if _, null := pair.Key.(*ast.NullNode); null {
			key.kind, key.text = scalar, pair.Key.GetToken().Value
		}
		if i == 0 {
			n.at = key.at
		}
		if child.kind == empty {
			child.at = key.at
		}
		b.addSize(n, child)
		if key.kind == invalid {
			continue
		}
		switch first, repeated := keyLines[key.text]; {
		case key.kind != scalar:
			b.faults.add(key.at, "a key must be a plain name")
		case repeated:
			b.faults.add(key.at, "the key %s is repeated from line %d; keep one of them", quote(key.text), first)
		case pair.Key.GetToken().Type == token.MergeKeyType:
			keyLines[key.text], merged = key.at.line, b.mergedEntries(child)
		default:
			keyLines[key.text], n.entries = key.at.line, append(n.entries, entry{key.text, key.at, child})
		}
	}
	for _, e := range merged {
		if _, exists := keyLines[e.key]; !exists {
			keyLines[e.key], n.entries = e.at.line, append(n.entries, e)
		}
	}
}

func (b *treeBuilder) mergedEntries(from *node) (entries []entry) {
	if b.tooLarge {
		return nil
	}
	sources := []*node{from}
	if from.kind == list {
		sources = from.items
	}
	for _, source := range sources {
		if source.kind != mapping && source.kind != invalid {
			b.faults.add(source.at, "\"<<\" merges keys from elsewhere; give it an alias of a block of keys, as in <<: *base")
		}
		entries = append(entries, source.entries...)
	}
	return entries
}
