package report

import (
	_ "embed"
	"strings"
)

var (
	//go:embed body.css
	bodyStyles string
	//go:embed page.css
	pageStyles string
)

// ScopedStyles returns the stylesheet for a Body inside an element of the class "report". The
// page must define the variables --page, --card, --ink, --soft and --rule.
func ScopedStyles() string {
	return ".report {\n" + strings.ReplaceAll(bodyStyles, ":root", "&") + "}\n"
}
