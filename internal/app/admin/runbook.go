package admin

import (
	"fmt"
	"html"
	"io"
	"net/http"
	"path"
	"regexp"
	"strings"

	"github.com/mcpvigil/mcpvigil/docs"
)

const (
	runbookHead = `<!doctype html><html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">` +
		`<title>mcpvigil runbook</title><link rel="stylesheet" href="runbook.css">` + "\n"
	runbookStyle = `:root { color-scheme: light dark; font: 1rem/1.5 system-ui, sans-serif }
body { max-width: 46rem; margin: auto; padding: 1rem; overflow-wrap: anywhere }
h2 { margin-top: 2.5rem; font-size: 1.2rem } h2:target { text-decoration: underline }
code { padding: 0 .2em; background: #8883 } small { opacity: .7 }
`
)

// serveRunbook needs no token: the page is the manual's, and alerts link to it.
func serveRunbook(mux *http.ServeMux) {
	mux.HandleFunc("GET /runbook", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		_, _ = io.WriteString(w, runbookHead+runbookHTML(docs.Runbook()))
	})
	mux.HandleFunc("GET /runbook.css", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", pageTypes[".css"])
		_, _ = io.WriteString(w, runbookStyle)
	})
}

var codeOrLink = regexp.MustCompile("`([^`]+)`|" + `\[([^\]]+)\]\(([^)]+)\)`)

// runbookHTML makes each line a heading or a paragraph, a table's rows too, which suits a phone.
func runbookHTML(markdown string) string {
	var page strings.Builder
	for line := range strings.Lines(markdown) {
		line = html.EscapeString(strings.TrimSpace(line))
		switch marks, title, _ := strings.Cut(line, " "); {
		case strings.Trim(line, "|-") == "":
		case marks == "#" || marks == "##":
			fmt.Fprintf(&page, "<h%d id=%q>%s</h%[1]d>\n", len(marks), strings.ToLower(title), title)
		case marks == "|":
			fmt.Fprintf(&page, "<p>%s</p>\n", inlineHTML(strings.ReplaceAll(strings.Trim(line, "| "), " | ", " · ")))
		default:
			fmt.Fprintf(&page, "<p>%s</p>\n", inlineHTML(line))
		}
	}
	return page.String()
}

// inlineHTML takes escaped text. A link to another page, which is not served, becomes that page's path.
func inlineHTML(text string) string {
	return codeOrLink.ReplaceAllStringFunc(text, func(match string) string {
		parts := codeOrLink.FindStringSubmatch(match)
		switch code, label, target := parts[1], inlineHTML(parts[2]), parts[3]; {
		case code != "":
			return "<code>" + code + "</code>"
		case strings.HasPrefix(target, "#") || strings.HasPrefix(target, "https://"):
			return `<a href="` + target + `">` + label + "</a>"
		default:
			return label + " <small>(" + path.Join("docs/guides", target) + ")</small>"
		}
	})
}
