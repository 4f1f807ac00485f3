package config

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// maxFaultsShown keeps the error readable when the file is not a configuration at all.
const maxFaultsShown = 50

// Error lists the faults of a file, in order of position.
type Error struct {
	File   string  `json:"file"`
	Faults []Fault `json:"faults"`
}

// Fault is one mistake. Its message gives the context, the cause and the fix.
type Fault struct {
	// Line and Column count from 1. Both are 0 for a fault of the whole file.
	Line    int    `json:"line"`
	Column  int    `json:"column"`
	Message string `json:"message"`
}

// Error returns one line per fault, as file:line:column: message, which editors can jump to.
func (e *Error) Error() string {
	var lines []string
	for _, f := range e.Faults[:min(len(e.Faults), maxFaultsShown)] {
		location := e.File
		if f.Line > 0 {
			location = fmt.Sprintf("%s:%d:%d", e.File, f.Line, f.Column)
		}
		lines = append(lines, location+": "+f.Message)
	}
	if more := len(e.Faults) - maxFaultsShown; more > 0 {
		lines = append(lines, fmt.Sprintf("%s: and %d more", e.File, more))
	}
	return strings.Join(lines, "\n")
}

type position struct{ line, column int }

// faults collects mistakes, so that one run reports them all.
type faults []Fault

func (fs *faults) add(at position, format string, args ...any) {
	*fs = append(*fs, Fault{Line: at.line, Column: at.column, Message: fmt.Sprintf(format, args...)})
}

func (fs faults) asError(file string) *Error {
	slices.SortStableFunc(fs, func(a, b Fault) int {
		return cmp.Or(cmp.Compare(a.Line, b.Line), cmp.Compare(a.Column, b.Column))
	})
	return &Error{File: file, Faults: slices.Compact(fs)}
}

const redacted = "(not shown)"

// quote must be used for any text from the file that goes into a message. Errors end up
// in build logs, so it redacts whatever might be a misplaced credential.
func quote(text string) string {
	const maxLength = 80
	if len(text) > maxLength || strings.Contains(text, "://") || looksSecret(text) {
		return redacted
	}
	return strconv.Quote(text)
}
