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

// stdio is where a command meets its user.
type stdio struct {
	in io.Reader
	// out takes results. err takes what is said about them, so that a pipe stays clean.
	out, err *styledWriter
	// interactive says that there is someone to answer a question.
	interactive bool
	now         func() time.Time
}

func systemStdio() *stdio {
	std := &stdio{in: os.Stdin, out: newStyledWriter(os.Stdout), err: newStyledWriter(os.Stderr), now: time.Now}
	std.interactive = term.IsTerminal(int(os.Stdin.Fd())) && term.IsTerminal(int(os.Stderr.Fd()))
	return std
}

// confirm asks a question whose answer is no unless the user types yes.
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

// console is the former name of stdio, which ids.go still uses.
type console = stdio
