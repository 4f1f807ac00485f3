package config

import (
	"strings"
	"unicode"

	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/token"
)

// A tree's size is its bytes of text, and nodeSize more for each node.
const (
	nodeSize    = 16
	largestTree = 4 * largestFile
)

type kind int

const (
	empty kind = iota
	scalar
	list
	mapping
	// broken stands in for a node whose fault has been reported.
	broken
)

// node is a YAML value with its aliases and merges resolved. A scalar keeps the
// text that was typed, since YAML's own guesses at types turn 007 into 7.
type node struct {
	kind    kind
	at      position
	text    string
	items   []*node
	entries []entry
	// size counts what is beneath it as often as aliases repeat them.
	size int
}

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
	b := builder{faults: found, anchors: map[string]*node{}}
	root := b.build(document)
	if b.overgrown {
		return nil
	}
	return root
}

type builder struct {
	faults    *faults
	anchors   map[string]*node
	overgrown bool
}

func (b *builder) build(from ast.Node) *node {
	if from == nil || b.overgrown {
		return &node{}
	}
	n := &node{at: positionOf(from.GetToken()), size: nodeSize}
	switch from := from.(type) {
	case *ast.NullNode:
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
			b.grow(n, child)
		}
	case *ast.LiteralNode:
		b.fillScalar(n, from.Value.Value)
	default:
		b.fillScalar(n, from.GetToken().Value)
	}
	return n
}

func (b *builder) grow(parent, child *node) {
	parent.size += child.size
	if parent.size > largestTree && !b.overgrown {
		b.overgrown = true
		b.faults.add(child.at, "aliases make the file too large; write out what is needed, without aliases of aliases")
	}
}

func (b *builder) anchor(from *ast.AnchorNode) *node {
	name := from.Name.GetToken().Value
	if first, taken := b.anchors[name]; taken {
		// YAML allows it, but a block that was copied with its anchor would silently
		// change what every later alias means.
		b.faults.add(positionOf(from.Start), "the anchor %s is already set on line %d; give this one another name", quote(name), first.at.line)
	}
	n := b.build(from.Value)
	b.anchors[name] = &node{kind: n.kind, at: positionOf(from.Start), text: n.text, items: n.items, entries: n.entries, size: n.size}
	return n
}

func (b *builder) alias(from *ast.AliasNode) *node {
	name, at := from.Value.GetToken().Value, positionOf(from.Start)
	target, known := b.anchors[name]
	if !known {
		b.faults.add(at, "the alias %s has no anchor above it; mark the value to reuse with & and the same name", quote(name))
		return &node{kind: broken, at: at}
	}
	n := *target
	n.at = at
	return &n
}

func unreadable(r rune) bool { return r == unicode.ReplacementChar || !unicode.IsGraphic(r) }

func (b *builder) fillScalar(n *node, text string) {
	n.kind, n.text = scalar, strings.TrimSpace(text)
	n.size += len(text)
	for _, r := range n.text {
		switch {
		case r == unicode.ReplacementChar:
			b.faults.add(n.at, "this text is not UTF-8; save the file as UTF-8")
		case unreadable(r):
			b.faults.add(n.at, "this text holds the invisible character %U; type it again", r)
		default:
			continue
		}
		n.kind = broken
		return
	}
}

// fillMapping follows YAML's rule for merges: a key that is written out wins over a
// merged one wherever it stands, and an earlier merged one over a later.
func (b *builder) fillMapping(n *node, pairs []*ast.MappingValueNode) {
	n.kind = mapping
	var merged []entry
	lines := map[string]int{}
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
		b.grow(n, child)
		switch first, repeated := lines[key.text]; {
		case key.kind == broken:
		case key.kind != scalar:
			b.faults.add(key.at, "a key must be a plain name")
		case repeated:
			b.faults.add(key.at, "the key %s is repeated from line %d; keep one of them", quote(key.text), first)
		case pair.Key.GetToken().Type == token.MergeKeyType:
			lines[key.text], merged = key.at.line, b.mergedEntries(child)
		default:
			lines[key.text], n.entries = key.at.line, append(n.entries, entry{key.text, key.at, child})
		}
	}
	for _, e := range merged {
		if _, taken := lines[e.key]; !taken {
			lines[e.key], n.entries = e.at.line, append(n.entries, e)
		}
	}
}

func (b *builder) mergedEntries(from *node) (entries []entry) {
	if b.overgrown {
		return nil
	}
	sources := []*node{from}
	if from.kind == list {
		sources = from.items
	}
	for _, source := range sources {
		if source.kind != mapping && source.kind != broken {
			b.faults.add(source.at, "\"<<\" merges keys from elsewhere; give it an alias of a block of keys, as in <<: *base")
		}
		entries = append(entries, source.entries...)
	}
	return entries
}
