package admin

import (
	_ "embed"
	"io"
	"net/http"
)

//go:generate go run ../../dev/runbook ../../../docs/guides/runbook.md runbook.html

var (
	//go:embed runbook.html
	runbookPage string
	//go:embed runbook.css
	runbookStyle string
)

// serveRunbook needs no token: the page is the manual's, and alerts link to it.
func serveRunbook(mux *http.ServeMux) {
	mux.HandleFunc("GET /runbook", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		_, _ = io.WriteString(w, runbookPage)
	})
	mux.HandleFunc("GET /runbook.css", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", pageTypes[".css"])
		_, _ = io.WriteString(w, runbookStyle)
	})
}
