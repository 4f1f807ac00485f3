package cli

import (
	"bufio"
	"context"
	"io"
	"os"
	"strings"
	"time"

	"golang.org/x/term"
)

// stdio is a command's standard streams and clock. Tests replace them.
type stdio struct {
	in io.Reader
	// out is for results. err is for every other message, so that results can be piped.
	out, err *styledWriter
	// interactive is true if a person at a terminal can answer a prompt.
	interactive bool
	now         func() time.Time
}

func systemStdio() *stdio {
	std := &stdio{in: os.Stdin, out: newStyledWriter(os.Stdout), err: newStyledWriter(os.Stderr), now: time.Now}
	std.interactive = term.IsTerminal(int(os.Stdin.Fd())) && term.IsTerminal(int(os.Stderr.Fd()))
	return std
}

// confirm asks a yes or no question. The default is no.
func (std *stdio) confirm(ctx context.Context, question string) bool {
	std.err.write(std.err.styled(bold, question) + " [y/N] ")
	line, err := interruptible(ctx, func() (string, error) { return bufio.NewReader(std.in).ReadString('\n') })
	if err != nil {
		std.err.blankLine()
		return false
	}
	answer := strings.ToLower(strings.TrimSpace(line))
	return answer == "y" || answer == "yes"
}

// interruptible runs a blocking read, and returns early if the context is cancelled.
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
