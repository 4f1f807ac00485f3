package cli

import (
	"strings"

	"github.com/rivo/uniseg"

	"github.com/useby/useby/internal/humanize"
)

const (
	gutter = 2
	// minWrapWidth is the narrowest width at which wrapped text is still easy to read.
	minWrapWidth = 24
)

type cell struct {
	style style
	text  string
}

func (c cell) width() int { return uniseg.StringWidth(humanize.Safe(c.text)) }

func heading(titles ...string) (row []cell) {
	for _, title := range titles {
		row = append(row, cell{dim, title})
	}
	return row
}

// printTable prints rows of equal length in columns. On a terminal, the last column wraps.
func (s *styledWriter) printTable(indent int, rows [][]cell) {
	widths := columnWidths(rows)
	for _, row := range rows {
		line, margin, last := strings.Repeat(" ", indent), indent, len(row)-1
		for i, c := range row[:last] {
			line += s.styled(c.style, c.text) + strings.Repeat(" ", widths[i]-c.width()+gutter)
			margin += widths[i] + gutter
		}
		for _, part := range wrap(humanize.Safe(row[last].text), s.width-margin) {
			s.write(strings.TrimRight(line+s.styled(row[last].style, part), " ") + "\n")
			line = strings.Repeat(" ", margin)
		}
	}
}

func columnWidths(rows [][]cell) (widths []int) {
	for _, row := range rows {
		for i, c := range row {
			if i == len(widths) {
				widths = append(widths, 0)
			}
			widths[i] = max(widths[i], c.width())
		}
	}
	return widths
}

// wrap breaks a line between words, unless the width is below minWrapWidth.
func wrap(line string, width int) (lines []string) {
	if width < minWrapWidth {
		return []string{line}
	}
	for i, word := range strings.Split(line, " ") {
		if last := len(lines) - 1; i > 0 && uniseg.StringWidth(lines[last]+" "+word) <= width {
			lines[last] += " " + word
		} else {
			lines = append(lines, word)
		}
	}
	return lines
}

// truncate shortens a line to a display width. Wide characters take two columns.
func truncate(line string, width int) string {
	if uniseg.StringWidth(line) <= width {
		return line
	}
	kept := ""
	for characters := uniseg.NewGraphemes(line); characters.Next() && characters.Width() < width; width -= characters.Width() {
		kept += characters.Str()
	}
	return kept + "…"
}
