package textfile_test

import (
	"strings"
	"testing"

	"github.com/useby/useby/internal/input/textfile"
)

func TestDecode(t *testing.T) {
	for name, c := range map[string]struct{ data, want string }{
		"empty":                   {"", ""},
		"UTF-8":                   {"é\r\n", "é\r\n"},
		"UTF-8 with a mark":       {"\ufeffé", "é"},
		"only a mark":             {"\ufeff", ""},
		"UTF-16, little-endian":   {"\xff\xfe\xe9\x00\x3d\xd8\x00\xde", "é😀"},
		"UTF-16, big-endian":      {"\xfe\xff\x00\xe9\xd8\x3d\xde\x00", "é😀"},
		"long UTF-16":             {"\xff\xfe" + strings.Repeat("\x3d\xd8\x00\xdea\x00", 5000), strings.Repeat("😀a", 5000)},
		"UTF-16 without a mark":   {"a\x00b\x00", "a\x00b\x00"},
		"UTF-16 that is cut off":  {"\xff\xfea\x00b", "a\ufffd"},
		"half of a UTF-16 pair":   {"\xff\xfe\x3d\xd8a\x00", "\ufffda"},
		"Latin-1 is not repaired": {"caf\xe9", "caf\xe9"},
	} {
		if got, err := textfile.Decode([]byte(c.data)); err != nil || string(got) != c.want {
			t.Errorf("%s: got %.40q, %v; want %.40q", name, got, err, c.want)
		}
	}
}
