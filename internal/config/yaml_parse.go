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

// The parser's time and memory grow faster than the file, unless these are bounded.
const (
	mostTokens = 100_000
	deepest    = 16
	widest     = 5000
	longestKey = 256
)

// parseDocument returns the file's one YAML document, or nil after adding a fault.
func parseDocument(source string, found *faults) ast.Node {
	tokens := content(lexer.Tokenize(source), found)
	if len(*found) > 0 || !checkTokens(tokens, found) {
		return nil
	}
	// Repeated keys are found later, along with the other faults.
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

// content returns the tokens of the one document that has any. The parser is not
// shown the marks between documents, since it drops whatever follows an empty one.
func content(tokens token.Tokens, found *faults) (kept token.Tokens) {
	directiveLine, ended := 0, false
	for _, t := range tokens {
		switch at := positionOf(t); {
		case t.Type == token.DocumentHeaderType, t.Type == token.DocumentEndType:
			ended = len(kept) > 0
		case t.Type == token.DirectiveType && len(kept) == 0:
			directiveLine = at.line
		case t.Type == token.CommentType, at.line == directiveLine:
		case ended:
			found.add(at, `a second YAML document starts here; remove the "---" or "..." above, and keep everything in one`)
			return nil
		default:
			kept = append(kept, t)
		}
	}
	return kept
}

func positionOf(t *token.Token) position {
	if t == nil || t.Position == nil {
		return position{}
	}
	return position{t.Position.Line, t.Position.Column}
}

// checkTokens refuses what the parser would choke on or silently drop.
func checkTokens(tokens token.Tokens, found *faults) bool {
	if len(tokens) > mostTokens {
		found.add(position{}, "the file has more than %d keys, values and marks; check that it is the right one", mostTokens)
		return false
	}
	var open nesting
	for _, t := range tokens {
		at := positionOf(t)
		switch depth, entries := open.after(t); {
		case entries > widest:
			found.add(at, "more than %d entries in one block; share them between several deployments", widest)
		case depth > deepest:
			found.add(at, "nested more than %d deep; no setting needs that", deepest)
		case t.Type == token.TagType:
			found.add(at, "the YAML tag %s is not supported; write a plain value", quote(t.Value))
		case t.Type == token.MappingKeyType:
			found.add(at, "a key that starts with \"?\" is not supported; write key: value")
		case t.NextType() == token.MappingValueType && len(t.Value) > longestKey:
			found.add(at, "a key is longer than %d bytes; no setting has such a name", longestKey)
		default:
			continue
		}
		return false
	}
	return true
}

// nesting follows the brackets and indented blocks that are open.
type nesting struct {
	brackets int
	blocks   []block
}

type block struct{ column, entries int }

// after returns how deep t is, and if it starts an entry, how many its block now has.
func (n *nesting) after(t *token.Token) (depth, entries int) {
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
		n.blocks = append(n.blocks, block{column, entries})
	}
	return n.brackets + len(n.blocks), entries
}

func addSyntaxError(err error, found *faults) {
	// The error's own text quotes the lines around it, which may hold a credential.
	var syntax yaml.Error
	if !errors.As(err, &syntax) {
		found.add(position{}, "not valid YAML")
		return
	}
	cause := syntax.GetMessage()
	if looksSecret(cause) || strings.ContainsFunc(cause, unreadable) {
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
