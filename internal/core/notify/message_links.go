package notify

import (
	"net/url"
	"strings"
)

// addresses is where a message sends its reader. console is empty if the console has no address.
type addresses struct {
	api, console string
}

// link is an offer to open some pages of the console. No user's text is in it.
type link struct {
	purpose string
	pages   []string
}

func (a addresses) taskPage(id string) string {
	return a.console + "/console/tasks/" + url.PathEscape(id)
}

func (a addresses) taskLinks(id string) []link {
	if a.console == "" {
		return nil
	}
	return []link{{"Open it in the console", []string{a.taskPage(id)}}}
}

func (a addresses) digestLinks(agent string, lists []listing, examples []example) (links []link) {
	if a.console == "" {
		return nil
	}
	for _, l := range lists {
		links = append(links, link{l.linkPurpose, []string{a.console + "/console/tasks?agent=" + url.QueryEscape(agent) + "&" + l.query}})
	}
	named := link{purpose: "Open an example"}
	for _, e := range examples {
		named.pages = append(named.pages, a.taskPage(e.ID))
	}
	return append(links, named)
}

// formatLinks puts each page alone on a line, so that a mail reader can tell where it ends.
func formatLinks(links []link, spell func(page string) string) string {
	var lines strings.Builder
	for _, l := range links {
		lines.WriteString(l.purpose + ":\n")
		for _, page := range l.pages {
			lines.WriteString("  " + spell(page) + "\n")
		}
	}
	return lines.String()
}
