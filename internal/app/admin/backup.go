package admin

import "net/http"

func (a api) backup(r *http.Request) (any, error) {
	return reply(func(w http.ResponseWriter) {
		out := &download{w: w}
		// Past the first byte a failure cuts the archive short, which its checksum shows.
		if err := a.Monitor.Backup(r.Context(), actorOf(r), out); err != nil && !out.begun {
			writeError(w, err)
		}
	}), nil
}

// download sends its headers with the first byte.
type download struct {
	w     http.ResponseWriter
	begun bool
}

func (d *download) Write(content []byte) (int, error) {
	if !d.begun {
		d.begun = true
		d.w.Header().Set("Content-Type", "application/gzip")
		d.w.Header().Set("Content-Disposition", `attachment; filename="mcpvigil-backup.tar.gz"`)
	}
	return d.w.Write(content)
}
