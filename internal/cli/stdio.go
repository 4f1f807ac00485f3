package cli

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"
	"time"
	"unicode"
	"unicode/utf16"

	"golang.org/x/term"

	"github.com/useby/useby/internal/humanize"
)

// console is where a command meets its user.
type console struct {
	in io.Reader
	// out takes results. err takes what is said about them, so that a pipe stays clean.
	out, err *screen
	// interactive says that there is someone to answer a question.
	interactive bool
	now         func() time.Time
}

func systemConsole() *console {
	c := &console{in: os.Stdin, out: screenOf(os.Stdout), err: screenOf(os.Stderr), now: time.Now}
	c.interactive = term.IsTerminal(int(os.Stdin.Fd())) && term.IsTerminal(int(os.Stderr.Fd()))
	return c
}

// confirm asks a question whose answer is no unless the user types yes.
func (c *console) confirm(ctx context.Context, question string) bool {
	c.err.write(c.err.paint(bold, question) + " [y/N] ")
	line, err := interruptible(ctx, func() (string, error) { return bufio.NewReader(c.in).ReadString('\n') })
	if err != nil {
		c.err.gap()
		return false
	}
	answer := strings.ToLower(strings.TrimSpace(line))
	return answer == "y" || answer == "yes"
}

// interruptible abandons a read of the user's input once the context ends.
func interruptible[T any](ctx context.Context, read func() (T, error)) (T, error) {
	var (
		got, nothing T
		done         = make(chan error, 1)
	)
	go func() {
		var err error
		got, err = read()
		done <- err
	}()
	select {
	case err := <-done:
		return got, err
	case <-ctx.Done():
		return nothing, ctx.Err()
	}
}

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

// screen is a stream that a person may be reading. All text reaches it through
// paint, so that nothing a caller or an agent wrote can command the terminal.
type screen struct {
	to io.Writer
	// width is zero unless it is a terminal that takes escapes.
	width  int
	colour bool
	// failed is the first error in writing, so that a full disk is not a success.
	failed error
}

func screenOf(file *os.File) *screen {
	s := &screen{to: file}
	if width, _, err := term.GetSize(int(file.Fd())); err == nil && os.Getenv("TERM") != "dumb" {
		s.width, s.colour = width, os.Getenv("NO_COLOR") == ""
	}
	return s
}

func (s *screen) write(painted string) {
	if s.failed == nil {
		_, s.failed = io.WriteString(s.to, painted)
	}
}

func (s *screen) paint(style style, words string) string {
	if words = humanize.Safe(words); !s.colour || style == plain || words == "" {
		return words
	}
	return "\x1b[" + string(style) + "m" + words + "\x1b[0m"
}

// say writes a line, which a terminal gets folded between words.
func (s *screen) say(style style, format string, args ...any) {
	for _, line := range fold(humanize.Safe(fmt.Sprintf(format, args...)), s.width) {
		s.write(s.paint(style, line) + "\n")
	}
}

func (s *screen) gap() { s.write("\n") }

// json writes v as indented JSON, which reads back exactly and is safe to show.
func (s *screen) json(v any) error {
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
