package cli

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"
	"unicode"
	"unicode/utf16"

	"golang.org/x/term"

	"github.com/useby/useby/internal/explain"
	"github.com/useby/useby/internal/humanize"
)

// style is the parameter of an ANSI escape.
type style string

const (
	plain  style = ""
	bold   style = "1"
	dim    style = "2"
	red    style = "31"
	green  style = "32"
	yellow style = "33"
)

var toneStyles = map[explain.Tone]style{explain.Strong: bold, explain.Faint: dim, explain.Good: green, explain.Warning: yellow, explain.Bad: red}

func cellOf(line explain.Line) cell { return cell{toneStyles[line.Tone], line.Text} }

// styledWriter prints to standard output or standard error. Text must go through
// styled, which escapes control characters, because callers and agents supply some of
// it.
type styledWriter struct {
	to io.Writer
	// width is zero unless the output is a terminal that supports ANSI escapes.
	width  int
	colour bool
	// writeErr is the first write error. It fails the command, for example on a full disk.
	writeErr error
}

func newStyledWriter(file *os.File) *styledWriter {
	s := &styledWriter{to: file}
	if width, _, err := term.GetSize(int(file.Fd())); err == nil && os.Getenv("TERM") != "dumb" {
		s.width, s.colour = width, os.Getenv("NO_COLOR") == ""
	}
	return s
}

func (s *styledWriter) write(text string) {
	if s.writeErr == nil {
		_, s.writeErr = io.WriteString(s.to, text)
	}
}

func (s *styledWriter) styled(style style, text string) string {
	if text = humanize.Safe(text); !s.colour || style == plain || text == "" {
		return text
	}
	return "\x1b[" + string(style) + "m" + text + "\x1b[0m"
}

// printLine prints a line. On a terminal it wraps between words.
func (s *styledWriter) printLine(style style, format string, args ...any) {
	for _, line := range wrap(humanize.Safe(fmt.Sprintf(format, args...)), s.width) {
		s.write(s.styled(style, line) + "\n")
	}
}

func (s *styledWriter) blankLine() { s.write("\n") }

// printJSON prints v as indented JSON, with every unprintable character escaped.
func (s *styledWriter) printJSON(v any) error {
	var encoded bytes.Buffer
	encoder := json.NewEncoder(&encoded)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(v); err != nil {
		return err
	}
	// The encoder does not escape C1 or bidirectional control characters.
	var safe strings.Builder
	for _, r := range encoded.String() {
		if r == '\n' || unicode.IsGraphic(r) {
			safe.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&safe, `\u%04x`, unit)
		}
	}
	s.write(safe.String())
	return nil
}

// printIfAny prints a line unless it is empty.
func (s *styledWriter) printIfAny(style style, text string) {
	if text != "" {
		s.printLine(style, "%s", text)
	}
}
