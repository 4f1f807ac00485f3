package config

import (
	"bytes"
	"strings"
	"unicode"

	"github.com/useby/useby/internal/input/textfile"
)

const maxFileBytes = 1 << 20

var lineEndings = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// normalizeText returns a file as UTF-8, with \n line endings and only plain spaces.
// An invalid byte becomes U+FFFD, which is harmless in a comment and rejected elsewhere.
func normalizeText(data []byte, found *faults) string {
	if len(data) > maxFileBytes {
		found.add(position{}, "the file is larger than 1 MiB; check that it is the right one")
		return ""
	}
	text, err := textfile.Decode(data)
	if err != nil || bytes.IndexByte(text, 0) >= 0 {
		found.add(position{}, "the file is not text, or is UTF-16 without a byte order mark; save it as UTF-8")
		return ""
	}

	lines := strings.Split(lineEndings.Replace(string(text)), "\n")
	for i, line := range lines {
		lines[i] = normalizeLine(line, i+1, found)
	}
	return strings.Join(lines, "\n") + "\n"
}

// normalizeLine blanks a comment line and normalizes the spaces of any other. It rejects
// indentation that is not plain spaces, because a guess could move a key to another block.
func normalizeLine(line string, number int, found *faults) string {
	content := strings.TrimLeftFunc(line, unicode.IsSpace)
	if content == "" || content[0] == '#' {
		return ""
	}
	indent := line[:len(line)-len(content)]
	if nonSpace := strings.TrimLeft(indent, " "); nonSpace != "" {
		at := position{number, len(indent) - len(nonSpace) + 1}
		if nonSpace[0] == '\t' {
			found.add(at, "a tab is used to indent; YAML needs spaces")
		} else {
			found.add(at, "the character %U is used to indent, as happens when text is copied from a web page; type spaces", []rune(nonSpace)[0])
		}
	}
	return strings.TrimRight(strings.Map(normalizeSpace, line), " ")
}

// normalizeSpace replaces a tab or a Unicode space, such as a no-break space, with a plain one.
func normalizeSpace(r rune) rune {
	if r == '\t' || unicode.Is(unicode.Zs, r) {
		return ' '
	}
	return r
}
