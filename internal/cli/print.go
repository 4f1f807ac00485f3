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

// styledWriter is a stream that a person may be reading. All text reaches it through
// paint, so that nothing a caller or an agent wrote can command the terminal.
type styledWriter struct {
	to io.Writer
	// width is zero unless it is a terminal that takes escapes.
	width  int
	colour bool
	// writeErr is the first error in writing, so that a full disk is not a success.
	writeErr error
}

func newStyledWriter(file *os.File) *styledWriter {
	s := &styledWriter{to: file}
	if width, _, err := term.GetSize(int(file.Fd())); err == nil && os.Getenv("TERM") != "dumb" {
		s.width, s.colour = width, os.Getenv("NO_COLOR") == ""
	}
	return s
}

func (s *styledWriter) write(painted string) {
	if s.writeErr == nil {
		_, s.writeErr = io.WriteString(s.to, painted)
	}
}

func (s *styledWriter) styled(style style, words string) string {
	if words = humanize.Safe(words); !s.colour || style == plain || words == "" {
		return words
	}
	return "\x1b[" + string(style) + "m" + words + "\x1b[0m"
}

// say writes a line, which a terminal gets folded between words.
func (s *styledWriter) say(style style, format string, args ...any) {
	for _, line := range wrap(humanize.Safe(fmt.Sprintf(format, args...)), s.width) {
		s.write(s.styled(style, line) + "\n")
	}
}

func (s *styledWriter) blankLine() { s.write("\n") }

// json writes v as indented JSON, which reads back exactly and is safe to show.
func (s *styledWriter) json(v any) error {
	var encoded bytes.Buffer
	encoder := json.NewEncoder(&encoded)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(v); err != nil {
		return err
	}
	// The encoder lets through the C1 controls and those that reorder text.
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
