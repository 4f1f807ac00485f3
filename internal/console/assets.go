package console

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"fmt"
	"net/http"
	"path"
	"strings"
	"time"

	"github.com/useby/useby/internal/analytics/report"
)

//go:embed assets/*.js assets/*.css assets/*.svg
var assets embed.FS

// contentTypes does not come from package mime, because Windows can map .js to plain text.
var contentTypes = map[string]string{".js": "text/javascript; charset=utf-8", ".css": "text/css; charset=utf-8", ".svg": "image/svg+xml"}

func serveAsset(w http.ResponseWriter, r *http.Request) {
	name := r.PathValue("name")
	content, err := assets.ReadFile("assets/" + name)
	if name == "report.css" {
		content = []byte(report.ScopedStyles())
	} else if err != nil {
		http.NotFound(w, r)
		return
	}
	w.Header().Set("Content-Type", contentTypes[path.Ext(name)])
	w.Header().Set("Cache-Control", "no-cache")
	w.Header().Set("ETag", fmt.Sprintf(`"%x"`, sha256.Sum256(content)))
	http.ServeContent(w, r, name, time.Time{}, bytes.NewReader(content))
}

// frame is the data of the empty page that every address serves. It holds nothing private.
type frame struct {
	// Root leads to Path from the page. It is relative, so that it works under a proxy's prefix.
	Root    string
	Section string
}

func serveFrame(w http.ResponseWriter, r *http.Request) {
	section, _, nested := strings.Cut(strings.TrimPrefix(r.URL.Path, Path), "/")
	f := frame{Root: "./", Section: section}
	if nested {
		f.Root = "../"
	}
	writeHTML(w, http.StatusOK, "frame", f)
}
