package cli

import (
	"fmt"
	"strings"
)

const (
	maxBarWidth = 30
	eraseLine   = "\r\x1b[K"
)

// setStatusLine replaces a terminal's last line. It prints nothing to a pipe or a file.
func (s *styledWriter) setStatusLine(text string) {
	if s.width > 0 {
		s.write(eraseLine + text)
	}
}

// showProgress shows a bar as the status.
func (s *styledWriter) showProgress(done, total, failed int) {
	count := fmt.Sprintf(" %d of %d", done, total)
	if failed > 0 {
		count += fmt.Sprintf(", %d failed", failed)
	}
	// The line must not wrap, or it could not be erased.
	length := min(maxBarWidth, s.width-len(count)-1)
	if length < 1 || total == 0 {
		return
	}
	full := length * done / total
	s.setStatusLine(s.styled(green, strings.Repeat("█", full)) + s.styled(dim, strings.Repeat("░", length-full)) + count)
}
