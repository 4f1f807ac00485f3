package logscan

import (
	"reflect"
	"strconv"
	"strings"
	"unicode/utf8"
	"unsafe"
)

// fastDecoder decodes a JSON line exactly as the recorder writes it: columns in order,
// with no spaces. It is about three times as fast as a general decoder, which would
// take most of a report's time.
type fastDecoder struct {
	columns []column
	// unescaped holds the row's strings that differ from their text in the line.
	unescaped []byte
}

type column struct {
	// prefix is the text between the previous value and this one.
	prefix string
	field  reflect.Value
	// pointee is the reused target of a pointer field that is not null.
	pointee reflect.Value
}

// newFastDecoder returns a decoder that writes into row.
func newFastDecoder[Row any](row *Row) *fastDecoder {
	d, value, before := new(fastDecoder), reflect.ValueOf(row).Elem(), "{"
	for _, f := range reflect.VisibleFields(value.Type()) {
		if f.Anonymous {
			continue
		}
		name, _, _ := strings.Cut(f.Tag.Get("json"), ",")
		c := column{prefix: before + `"` + name + `":`, field: value.FieldByIndex(f.Index)}
		if f.Type.Kind() == reflect.Pointer {
			c.pointee = reflect.New(f.Type.Elem())
		}
		d.columns, before = append(d.columns, c), ","
	}
	return d
}

// read sets every column, or returns false. The row's strings are valid only until
// line changes or the next line is read.
func (d *fastDecoder) read(line []byte) (ok bool) {
	rest := unsafeString(line)
	d.unescaped = d.unescaped[:0]
	for i := range d.columns {
		c := &d.columns[i]
		if rest, ok = strings.CutPrefix(rest, c.prefix); !ok && i == 0 {
			return false
		} else if !ok {
			// The column does not apply to the task, or is newer than the row.
			c.field.SetZero()
			continue
		}
		field := c.field
		if c.pointee.IsValid() {
			if rest, ok = strings.CutPrefix(rest, "null"); ok {
				field.SetZero()
				continue
			}
			field.Set(c.pointee)
			field = c.pointee.Elem()
		}
		if rest, ok = d.value(rest, field); !ok {
			return false
		}
	}
	return rest == "}\n" && utf8.Valid(line)
}

func (d *fastDecoder) value(text string, field reflect.Value) (rest string, ok bool) {
	switch field.Kind() {
	case reflect.String:
		var s string
		s, rest, ok = d.quoted(text)
		field.SetString(s)
	case reflect.Int, reflect.Int64:
		digits := 0
		for digits < len(text) && text[digits]-'0' <= 9 {
			digits++
		}
		n, err := strconv.Atoi(text[:digits])
		field.SetInt(int64(n))
		rest, ok = text[digits:], err == nil && (digits == 1 || text[0] != '0')
	case reflect.Bool:
		rest, ok = strings.CutPrefix(text, "true")
		if field.SetBool(ok); !ok {
			rest, ok = strings.CutPrefix(text, "false")
		}
	}
	return rest, ok
}

// quoted reads a string whose only escapes are of quotes, as in the columns that hold JSON.
func (d *fastDecoder) quoted(text string) (s, rest string, ok bool) {
	if text, ok = strings.CutPrefix(text, `"`); !ok {
		return "", "", false
	}
	start, from := len(d.unescaped), 0
	for i := 0; i < len(text); i++ {
		switch b := text[i]; {
		case b > '"' && b != '\\':
			continue
		case b == '"' && from == 0:
			return text[:i], text[i+1:], true
		case b == '"':
			d.unescaped = append(d.unescaped, text[from:i]...)
			return unsafeString(d.unescaped[start:]), text[i+1:], true
		case strings.HasPrefix(text[i:], `\"`):
			d.unescaped = append(d.unescaped, text[from:i]...)
			i++
			from = i
		case b == '\\', b < ' ':
			return "", "", false
		}
	}
	return "", "", false
}

// unsafeString returns bytes as a string without copying them.
func unsafeString(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }
