package lambda

import (
	"bytes"
	"log"
	"regexp"
)

// accounting matches the three lines that the emulator prints for every invocation.
var accounting = regexp.MustCompile(`^(START|END|REPORT) RequestId: `)

// printer logs an instance's output a whole line at a time, under the function's name.
type printer struct {
	name    string
	log     *log.Logger
	partial []byte
}

func (p *printer) Write(output []byte) (int, error) {
	p.partial = append(p.partial, output...)
	for {
		line, rest, whole := bytes.Cut(p.partial, []byte("\n"))
		if !whole {
			return len(output), nil
		}
		if !accounting.Match(line) {
			p.log.Printf("%s: %s", p.name, line)
		}
		p.partial = rest
	}
}
