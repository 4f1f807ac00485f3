package lambda

import (
	"bytes"
	"log"
	"regexp"
)

// reportLine matches the three lines that the emulator prints for every invocation.
var reportLine = regexp.MustCompile(`^(START|END|REPORT) RequestId: `)

// lineLogger logs an instance's output a whole line at a time, under the function's name.
type lineLogger struct {
	name    string
	log     *log.Logger
	partial []byte
}

func (p *lineLogger) Write(output []byte) (int, error) {
	p.partial = append(p.partial, output...)
	for {
		line, rest, whole := bytes.Cut(p.partial, []byte("\n"))
		if !whole {
			return len(output), nil
		}
		if !reportLine.Match(line) {
			p.log.Printf("%s: %s", p.name, line)
		}
		p.partial = rest
	}
}
