package cli

import (
	"fmt"
	"strings"
)

const (
	maxBarWidth = 30
	eraseLine   = "\r\x1b[K"
)

// status replaces a terminal's last line. Elsewhere it would only clutter a log.
func (s *styledWriter) status(painted string) {
	if s.width > 0 {
		s.write(eraseLine + painted)
	}
}

// progress shows a bar as the status.
func (s *styledWriter) progress(done, total, failed int) {
	count := fmt.Sprintf(" %d of %d", done, total)
	if failed > 0 {
		count += fmt.Sprintf(", %d failed", failed)
	}
	// A line that wrapped could not be erased.
	length := min(maxBarWidth, s.width-len(count)-1)
	if length < 1 || total == 0 {
		return
	}
	full := length * done / total
	s.status(s.styled(green, strings.Repeat("█", full)) + s.styled(dim, strings.Repeat("░", length-full)) + count)
}
