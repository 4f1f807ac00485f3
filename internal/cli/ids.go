package cli

import (
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/useby/useby/internal/input/textfile"
)

// The encoding errors of a file of ids or of registrations.
var (
	errLineNotUTF8   = errors.New("the line is not UTF-8; save the file as UTF-8")
	errLineZeroBytes = errors.New("the line is not UTF-8: it has zero bytes, so the file is probably UTF-16 without a byte order mark; save it as UTF-8")
)

// readIDs reads a file of task ids, one per line, and removes duplicates.
func (c *stdio) readIDs(ctx context.Context, path string) ([]string, error) {
	data, err := interruptible(ctx, func() ([]byte, error) {
		if path == "-" {
			return io.ReadAll(c.in)
		}
		return os.ReadFile(path)
	})
	if err == nil {
		data, err = textfile.Decode(data)
	}
	if err != nil {
		return nil, fmt.Errorf("reading the ids: %w", err)
	}
	if path == "-" {
		return splitIDs("standard input", string(data))
	}
	return splitIDs(path, string(data))
}

func splitIDs(name, data string) (ids []string, err error) {
	// Concatenating files on Windows leaves U+FEFF before each part, and Ctrl-Z at the end.
	// Neither is visible, or part of an id.
	isPadding := func(r rune) bool { return unicode.IsSpace(r) || r == '\ufeff' || r == '\x1a' }
	seen := map[string]bool{}
	for i, line := range strings.Split(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(data), "\n") {
		id, ok := unquote(strings.TrimFunc(line, isPadding))
		switch {
		case strings.ContainsRune(id, 0):
			return nil, fmt.Errorf("%s:%d: %w", name, i+1, errLineZeroBytes)
		case strings.ContainsRune(id, utf8.RuneError): // This matches invalid UTF-8 too.
			return nil, fmt.Errorf("%s:%d: %w", name, i+1, errLineNotUTF8)
		case strings.ContainsFunc(id, unicode.IsControl):
			return nil, fmt.Errorf("%s:%d: the line holds a tab or another control character; give one id to a line, and nothing else", name, i+1)
		case !ok:
			return nil, fmt.Errorf("%s:%d: the line starts with a quote, but is not one quoted id; give one id to a line, and nothing else", name, i+1)
		case id != "" && !seen[id]:
			seen[id], ids = true, append(ids, id)
		}
	}
	if len(ids) == 0 {
		return nil, fmt.Errorf("%s holds no ids; give one to a line", name)
	}
	return ids, nil
}

// unquote reads a quoted line as one CSV field, which is how Athena, PowerShell and jq
// write a column. Any other line is the id itself, including any commas.
func unquote(line string) (id string, ok bool) {
	if !strings.HasPrefix(line, `"`) {
		return line, true
	}
	fields, err := csv.NewReader(strings.NewReader(line)).Read()
	if err != nil || len(fields) != 1 {
		return line, false
	}
	return fields[0], true
}
