package admin

import (
	"embed"
	"net/http"
	"path"

	"github.com/mcpvigil/mcpvigil/internal/app/report"
)

// The pages hold no data, so they need no token.
//
//go:embed ui/*.html ui/*.css ui/*.js ui/*.svg
var pages embed.FS

// contentPolicy admits our own files alone, and the pictures in a message. A report that the page opens
// inherits it, so the report's style sheet is named too.
func contentPolicy() string {
	return "default-src 'none'; script-src 'self'; connect-src 'self'; img-src 'self' data:; style-src 'self' 'sha256-" + report.StyleHash() + "'; " +
		"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
}

// The system's own table may call a script plain text, as Windows can.
var pageTypes = map[string]string{".js": "text/javascript; charset=utf-8", ".css": "text/css; charset=utf-8", ".svg": "image/svg+xml"}

func servePages(mux *http.ServeMux) {
	serveRunbook(mux)
	mux.HandleFunc("GET /{$}", func(w http.ResponseWriter, r *http.Request) { http.ServeFileFS(w, r, pages, "ui/index.html") })
	mux.HandleFunc("GET /ui/{file}", func(w http.ResponseWriter, r *http.Request) {
		contentType, served := pageTypes[path.Ext(r.PathValue("file"))]
		if !served {
			http.NotFound(w, r)
			return
		}
		w.Header().Set("Content-Type", contentType)
		http.ServeFileFS(w, r, pages, "ui/"+r.PathValue("file"))
	})
}
