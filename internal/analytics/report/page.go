package report

import (
	"embed"
	"html/template"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/useby/useby/internal/analytics/advice"
	"github.com/useby/useby/internal/humanize"
)

const (
	minuteLayout = "2 Jan 2006 15:04"

	maxHeadlines = 8
	maxRenewals  = 15
)

//go:embed page.html body.html
var markup embed.FS

// page is the data for page.html and body.html.
type page struct {
	*Report
	Styles        template.CSS
	Period        string
	Timeline      *barChart
	OutcomeCounts []outcomeCount
	// Top and TopRenewals are truncated lists. OtherHeadlines and OtherRenewals count the rest.
	Top            []Headline
	TopRenewals    []Renewal
	OtherHeadlines int
	OtherRenewals  int
	// AgentsWithCancels is sorted by refusal rate, highest first.
	AgentsWithCancels []Agent
	Cards             []card
	YAML              string
}

// card shows one clock of one group.
type card struct {
	advice.Advice
	// Group is the group's index in the report, and First marks its first card.
	Group int
	First bool
	Chart *curveChart
}

// WriteHTML writes the report as one page that needs no other file and no script.
func (r *Report) WriteHTML(w io.Writer) error { return r.render(w, "page.html") }

// Body returns the report without its title, for a page that has ScopedStyles.
func (r *Report) Body() (template.HTML, error) {
	var body strings.Builder
	if err := r.render(&body, "body.html"); err != nil {
		return "", err
	}
	return template.HTML(body.String()), nil
}

func (r *Report) render(w io.Writer, name string) error {
	t, err := template.New(name).Funcs(template.FuncMap{
		"text": humanize.Safe, "number": humanize.Number, "count": humanize.CountGrouped, "ratio": humanize.Ratio, "share": humanize.Share,
		"duration": humanize.Duration, "meter": chartOutcomes, "percent": percent,
	}).ParseFS(markup, "*.html")
	if err != nil {
		return err
	}
	return t.Execute(w, r.page())
}

func (r *Report) page() page {
	p := page{Report: r, Styles: template.CSS(bodyStyles + pageStyles), Period: r.Period(), Timeline: chartPeriods(r.Periods), OutcomeCounts: outcomeCounts(r.Total.Outcomes), YAML: r.yaml}
	headlines := r.Headlines()
	p.Top = headlines[:min(len(headlines), maxHeadlines)]
	p.OtherHeadlines = len(headlines) - len(p.Top)
	p.TopRenewals = r.Renewals[:min(len(r.Renewals), maxRenewals)]
	for _, other := range r.Renewals[len(p.TopRenewals):] {
		p.OtherRenewals += other.Count
	}
	p.AgentsWithCancels = slices.DeleteFunc(slices.Clone(r.Agents), func(a Agent) bool { return a.Asked == 0 })
	slices.SortStableFunc(p.AgentsWithCancels, func(a, b Agent) int { return b.Refused*a.Asked - a.Refused*b.Asked })
	for i, g := range r.Listed() {
		for j, a := range g.Advice {
			p.Cards = append(p.Cards, card{a, i, j == 0, chartCurve(g.stats.Curves[a.Clock], a, r.Keep)})
		}
	}
	return p
}

// Period says which tasks the report covers.
func (r *Report) Period() string {
	utc := func(t time.Time) string { return t.UTC().Format(minuteLayout) + " UTC" }
	text := "All tasks"
	if !r.Since.IsZero() {
		text = "Tasks created since " + utc(r.Since)
	}
	if filter := r.Filter.String(); filter != "" {
		text += " with " + filter
	}
	switch {
	case !r.Until.IsZero():
		text += ", as of " + utc(r.Until)
	case !r.Horizon.IsZero():
		text += ", as of " + utc(r.Horizon)
	}
	return text
}
