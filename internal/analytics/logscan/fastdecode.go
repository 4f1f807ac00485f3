package logscan

import (
	"reflect"
	"strconv"
	"strings"
	"unicode/utf8"
	"unsafe"
)

// layout reads a line that has a row's columns in order and without spaces, as the
// recorder writes them. Knowing what comes next makes it about three times as fast
// as a general decoder, in which a report would spend most of its time.
type layout struct {
	columns []column
	// unescaped holds the row's strings that differ from their text in the line.
	unescaped []byte
}

type column struct {
	// lead is all that comes between the value before and this one.
	lead  string
	field reflect.Value
	// spare is what a pointer is given when it is not null.
	spare reflect.Value
}

// layoutOf returns a layout that reads into row.
func layoutOf[Row any](row *Row) *layout {
	l, value, before := new(layout), reflect.ValueOf(row).Elem(), "{"
	for _, f := range reflect.VisibleFields(value.Type()) {
		if f.Anonymous {
			continue
		}
		c := column{lead: before + `"` + f.Tag.Get("json") + `":`, field: value.FieldByIndex(f.Index)}
		if f.Type.Kind() == reflect.Pointer {
			c.spare = reflect.New(f.Type.Elem())
		}
		l.columns, before = append(l.columns, c), ","
	}
	return l
}

// read sets every column, or else reports false. The row's strings last only until
// the line changes, or the next is read.
func (l *layout) read(line []byte) (ok bool) {
	rest := borrow(line)
	l.unescaped = l.unescaped[:0]
	for i := range l.columns {
		c := &l.columns[i]
		if i > 0 && rest == "}\n" {
			// An earlier release wrote the row, before the last columns were added.
			c.field.SetZero()
			continue
		}
		if rest, ok = strings.CutPrefix(rest, c.lead); !ok {
			return false
		}
		field := c.field
		if c.spare.IsValid() {
			if rest, ok = strings.CutPrefix(rest, "null"); ok {
				field.SetZero()
				continue
			}
			field.Set(c.spare)
			field = c.spare.Elem()
		}
		if rest, ok = l.value(rest, field); !ok {
			return false
		}
	}
	return rest == "}\n" && utf8.Valid(line)
}

func (l *layout) value(text string, field reflect.Value) (rest string, ok bool) {
	switch field.Kind() {
	case reflect.String:
		var s string
		s, rest, ok = l.quoted(text)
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
func (l *layout) quoted(text string) (s, rest string, ok bool) {
	if text, ok = strings.CutPrefix(text, `"`); !ok {
		return "", "", false
	}
	start, from := len(l.unescaped), 0
	for i := 0; i < len(text); i++ {
		switch b := text[i]; {
		case b > '"' && b != '\\':
		case b == '"' && from == 0:
			return text[:i], text[i+1:], true
		case b == '"':
			l.unescaped = append(l.unescaped, text[from:i]...)
			return borrow(l.unescaped[start:]), text[i+1:], true
		case strings.HasPrefix(text[i:], `\"`):
			l.unescaped = append(l.unescaped, text[from:i]...)
			i++
			from = i
		case b == '\\', b < ' ':
			return "", "", false
		}
	}
	return "", "", false
}

// borrow returns bytes as a string without copying them.
func borrow(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }
