package config

import (
	"errors"
	"strings"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"
)

// The parser has no limits of its own, and its time and memory grow faster than the file.
const (
	maxTokens       = 100_000
	maxDepth        = 16
	maxBlockEntries = 5000
	maxKeyBytes     = 256
)

// parseDocument returns the file's one YAML document, or nil after adding a fault.
func parseDocument(source string, found *faults) ast.Node {
	tokens := documentTokens(lexer.Tokenize(source), found)
	if len(*found) > 0 || !checkTokens(tokens, found) {
		return nil
	}
	// The parser would stop at the first repeated key. fillMapping reports them all.
	file, err := parser.Parse(tokens, 0, parser.AllowDuplicateMapKey())
	switch {
	case err != nil:
		addSyntaxError(err, found)
	case len(file.Docs) == 0 || file.Docs[0].Body == nil:
		found.add(position{}, `the file is empty; it should list the agents to watch, under "agents"`)
	default:
		return file.Docs[0].Body
	}
	return nil
}

// documentTokens returns the tokens of the only document that is not empty. It removes
// "---" and "...", because the parser silently drops everything after an empty document.
func documentTokens(tokens token.Tokens, found *faults) (kept token.Tokens) {
	directiveLine, ended := 0, false
	for _, t := range tokens {
		at := positionOf(t)
		if t.Type == token.DocumentHeaderType || t.Type == token.DocumentEndType {
			ended = len(kept) > 0
			continue
		}
		if t.Type == token.DirectiveType && len(kept) == 0 {
			directiveLine = at.line
		}
		if t.Type == token.CommentType || at.line == directiveLine {
			continue
		}
		if ended {
			found.add(at, `a second YAML document starts here; remove the "---" or "..." above, and keep everything in one`)
			return nil
		}
		kept = append(kept, t)
	}
	return kept
}

func positionOf(t *token.Token) position {
	if t == nil || t.Position == nil {
		return position{}
	}
	return position{t.Position.Line, t.Position.Column}
}

// checkTokens rejects input that is too costly to parse, and the YAML features that useby
// does not support.
func checkTokens(tokens token.Tokens, found *faults) bool {
	if len(tokens) > maxTokens {
		found.add(position{}, "the file has more than %d keys, values and marks; check that it is the right one", maxTokens)
		return false
	}
	var open nesting
	for _, t := range tokens {
		at := positionOf(t)
		switch depth, entries := open.advance(t); {
		case entries > maxBlockEntries:
			found.add(at, "more than %d entries in one block; share them between several deployments", maxBlockEntries)
		case depth > maxDepth:
			found.add(at, "nested more than %d deep; no setting needs that", maxDepth)
		case t.Type == token.TagType:
			found.add(at, "the YAML tag %s is not supported; write a plain value", quote(t.Value))
		case t.Type == token.MappingKeyType:
			found.add(at, "a key that starts with \"?\" is not supported; write key: value")
		case t.NextType() == token.MappingValueType && len(t.Value) > maxKeyBytes:
			found.add(at, "a key is longer than %d bytes; no setting has such a name", maxKeyBytes)
		default:
			continue
		}
		return false
	}
	return true
}

// nesting tracks the brackets and indented blocks that are open.
type nesting struct {
	brackets int
	blocks   []openBlock
}

type openBlock struct{ column, entries int }

// advance moves past t and returns its depth. If t starts an entry of a block, it also
// returns the number of entries in that block so far.
func (n *nesting) advance(t *token.Token) (depth, entries int) {
	switch {
	case t.Type == token.SequenceStartType, t.Type == token.MappingStartType:
		n.brackets++
	case t.Type == token.SequenceEndType, t.Type == token.MappingEndType:
		n.brackets = max(n.brackets-1, 0)
	case t.Type == token.SequenceEntryType, n.brackets == 0 && t.NextType() == token.MappingValueType:
		column := positionOf(t).column
		for last := len(n.blocks) - 1; last >= 0 && n.blocks[last].column >= column; last-- {
			if n.blocks[last].column == column {
				entries = n.blocks[last].entries
			}
			n.blocks = n.blocks[:last]
		}
		entries++
		n.blocks = append(n.blocks, openBlock{column, entries})
	}
	return n.brackets + len(n.blocks), entries
}

func addSyntaxError(err error, found *faults) {
	// Use only the error's message. Its full text quotes nearby lines, which may hold a credential.
	var syntax yaml.Error
	if !errors.As(err, &syntax) {
		found.add(position{}, "not valid YAML")
		return
	}
	cause := syntax.GetMessage()
	if looksSecret(cause) || strings.ContainsFunc(cause, unprintable) {
		cause = "unexpected text"
	}
	fix := "check the indentation here and just above, and that each key has a colon and a space"
	if strings.ContainsAny(cause, "[]{}") || strings.Contains(cause, "quote") || strings.Contains(cause, "flow") {
		fix = "check that each bracket and quote is closed, and that commas separate the items"
	} else if strings.Contains(cause, "`") {
		fix = "remove the ``` lines if this was pasted from Markdown, or else put the value in quotes"
	}
	found.add(positionOf(syntax.GetToken()), "not valid YAML (%s); %s", cause, fix)
}
