package console

import (
	"bytes"
	"cmp"
	"embed"
	"fmt"
	"html/template"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/useby/useby/internal/explain"
	"github.com/useby/useby/internal/humanize"
)

// minRefresh is the shortest time between two updates of a page.
const minRefresh = 3 * time.Second

//go:embed templates
var templateFiles embed.FS

// The templates escape HTML. They also pass each text that a caller or an agent chose through
// text, which shows the characters that would hide or reorder it.
var templates = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("").Funcs(template.FuncMap{
		"text": humanize.Safe, "shortID": shortID, "number": humanize.Number, "count": humanize.CountGrouped, "span": humanize.Span,
		"labels": explain.Labels, "tasksWith": tasksWith,
	}).ParseFS(templateFiles, "templates/*.html"))
})

// page is the content of one page.
type page struct {
	Title string
	// template is executed with data.
	template string
	data     any
	// refresh, if set, is the time until the next update.
	refresh time.Duration
}

// layout is the data of the template around each page.
type layout struct {
	Title, API string
	Content    template.HTML
	Now        moment
	Refresh    time.Duration
	HasToken   bool
}

func servePage(build func(*request) (*page, error)) func(*request) error {
	return func(r *request) error {
		p, err := build(r)
		if err != nil {
			return err
		}
		var content strings.Builder
		if err := templates().ExecuteTemplate(&content, p.template, p.data); err != nil {
			return err
		}
		paced := time.Duration((r.reads+r.console.ReadsPerSecond-1)/r.console.ReadsPerSecond) * time.Second
		r.render(http.StatusOK, "layout", layout{
			Title: p.Title, API: r.console.API, Content: template.HTML(content.String()),
			Now: r.moment(r.now), Refresh: cmp.Or(p.refresh, max(minRefresh, paced)), HasToken: r.hasToken,
		})
		return nil
	}
}

func (r *request) render(status int, name string, data any) {
	r.w.Header().Set(partHeader, name)
	writeHTML(r.w, status, name, data)
}

// acknowledge answers a request that has nothing to show.
func (r *request) acknowledge() {
	r.w.Header().Set(partHeader, "none")
	r.w.WriteHeader(http.StatusNoContent)
}

func writeHTML(w http.ResponseWriter, status int, name string, data any) {
	var html bytes.Buffer
	if err := templates().ExecuteTemplate(&html, name, data); err != nil {
		w.Header().Del(partHeader)
		http.Error(w, fmt.Sprintf("The page could not be made: %v.", err), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(status)
	_, _ = w.Write(html.Bytes()) // This fails only if the browser has gone.
}
