package config

import (
	"bytes"
	"strings"
	"unicode"

	"github.com/useby/useby/internal/input/textfile"
)

const largestFile = 1 << 20

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// decode turns a file, however an editor saved it, into UTF-8 lines that end in \n
// with one kind of space. A byte that is not UTF-8 becomes U+FFFD, which is harmless in
// a comment and refused anywhere else.
func decode(data []byte, found *faults) string {
	if len(data) > largestFile {
		found.add(position{}, "the file is larger than 1 MiB; check that it is the right one")
		return ""
	}
	text, err := textfile.Decode(data)
	if err != nil || bytes.IndexByte(text, 0) >= 0 {
		found.add(position{}, "the file is not text, or is UTF-16 without a byte order mark; save it as UTF-8")
		return ""
	}

	lines := strings.Split(lineEnds.Replace(string(text)), "\n")
	for i, line := range lines {
		lines[i] = tidyLine(line, i+1, found)
	}
	return strings.Join(lines, "\n") + "\n"
}

// tidyLine checks a line's indentation, which decides what its key belongs to.
func tidyLine(line string, number int, found *faults) string {
	content := strings.TrimLeftFunc(line, unicode.IsSpace)
	if content == "" || content[0] == '#' {
		return ""
	}
	indent := line[:len(line)-len(content)]
	if odd := strings.TrimLeft(indent, " "); odd != "" {
		at := position{number, len(indent) - len(odd) + 1}
		if odd[0] == '\t' {
			found.add(at, "a tab is used to indent; YAML needs spaces")
		} else {
			found.add(at, "the character %U is used to indent, as happens when text is copied from a web page; type spaces", []rune(odd)[0])
		}
	}
	return strings.TrimRight(strings.Map(plainSpace, line), " ")
}

// plainSpace makes a space of whatever looks like one.
func plainSpace(r rune) rune {
	if r == '\t' || unicode.Is(unicode.Zs, r) {
		return ' '
	}
	return r
}
