package cli

import (
	"fmt"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

func encodeUTF16(order unicode.Endianness, mark unicode.BOMPolicy, text string) string {
	encoded, _ := unicode.UTF16(order, mark).NewEncoder().String(text)
	return encoded
}

func TestEncodingsOfIDAndRegistrationFiles(t *testing.T) {
	const (
		unmarked = "probably UTF-16 without a byte order mark; save it as UTF-8"
		invalid  = ":1: the line is not UTF-8; save the file as UTF-8"
	)
	formats := map[string]struct {
		line string
		read func(file string) (id string, err error)
	}{
		"ids": {"%s\r\n", func(file string) (string, error) {
			ids, err := (&stdio{in: strings.NewReader(file)}).readIDs(t.Context(), "-")
			return strings.Join(ids, ","), err
		}},
		"registrations": {`{"agent": "quotes", "taskId": "%s"}` + "\r\n", func(file string) (string, error) {
			entries, err := readEntries("file", strings.NewReader(file))
			if err != nil {
				return "", err
			}
			return entries[0].registration.TaskID, nil
		}},
	}
	for format, f := range formats {
		text := fmt.Sprintf(f.line, "café")
		littleEndian := encodeUTF16(unicode.LittleEndian, unicode.UseBOM, text)
		for name, c := range map[string]struct{ file, wantErr string }{
			"UTF-8":                        {text, ""},
			"UTF-8 with a mark":            {"\ufeff" + text, ""},
			"UTF-16 with a mark":           {littleEndian, ""},
			"big-endian with a mark":       {encodeUTF16(unicode.BigEndian, unicode.UseBOM, text), ""},
			"UTF-16 without a mark":        {encodeUTF16(unicode.LittleEndian, unicode.IgnoreBOM, text), unmarked},
			"big-endian without a mark":    {encodeUTF16(unicode.BigEndian, unicode.IgnoreBOM, text), unmarked},
			"Latin-1":                      {strings.Replace(text, "é", "\xe9", 1), invalid},
			"Latin-1 after a mark":         {"\ufeff" + strings.Replace(text, "é", "\xe9", 1), invalid},
			"UTF-16 with half a surrogate": {strings.Replace(littleEndian, "\xe9\x00", "\x3d\xd8", 1), invalid},
		} {
			t.Run(format+"/"+name, func(t *testing.T) {
				id, err := f.read(c.file)
				if c.wantErr == "" && (err != nil || id != "café") || !strings.Contains(fmt.Sprint(err), c.wantErr) {
					t.Errorf("got %q, %v; want the error %q", id, err, c.wantErr)
				}
			})
		}
	}
}

func TestALabelMayHoldAReplacementCharacter(t *testing.T) {
	text := `{"agent": "quotes", "taskId": "1", "labels": {"title": "caf` + "\ufffd" + `"}}`
	for _, file := range []string{text, encodeUTF16(unicode.LittleEndian, unicode.UseBOM, text)} {
		entries, err := readEntries("file", strings.NewReader(file))
		if err != nil || entries[0].registration.Labels["title"] != "caf\ufffd" {
			t.Errorf("%q: got %+v, %v", file, entries, err)
		}
	}
}
