// Package textfile turns the bytes of a file, or of a request's body, into text.
package textfile

import (
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Decode removes a byte order mark, which Notepad writes, and converts UTF-16 that has
// one, which PowerShell writes, to UTF-8. Data without a mark is returned unchanged.
//
// The caller validates the result. It can hold invalid UTF-8, U+FFFD in place of
// invalid UTF-16, and the zero bytes of UTF-16 that has no mark.
func Decode(data []byte) ([]byte, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	return text, err
}
