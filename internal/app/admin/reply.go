package admin

import (
	"bytes"
	"encoding/json"
	"errors"
	"net/http"

	"github.com/mcpvigil/mcpvigil/active"
	"github.com/mcpvigil/mcpvigil/internal/app/monitor"
	"github.com/mcpvigil/mcpvigil/internal/judge/baseline"
	"github.com/mcpvigil/mcpvigil/storage"
)

// Error is the body of every failed API call.
type Error struct {
	Status  int    `json:"-"`
	Message string `json:"error"`
}

func (e *Error) Error() string { return e.Message }

var errorStatuses = []struct {
	kind   error
	status int
}{
	{monitor.ErrNotFound, http.StatusNotFound},
	{monitor.ErrInvalid, http.StatusBadRequest},
	{monitor.ErrNoDaemon, http.StatusServiceUnavailable},
	{monitor.ErrConflict, http.StatusConflict},
	{monitor.ErrBusy, http.StatusConflict},
	{active.ErrAboveCeiling, http.StatusForbidden},
	{storage.ErrAmbiguous, http.StatusBadRequest},
	{baseline.ErrStale, http.StatusConflict},
}

func writeError(w http.ResponseWriter, err error) {
	failure, known := errors.AsType[*Error](err)
	if !known {
		failure = &Error{http.StatusInternalServerError, err.Error()}
		for _, entry := range errorStatuses {
			if errors.Is(err, entry.kind) {
				failure.Status = entry.status
			}
		}
	}
	writeJSON(w, failure.Status, failure)
}

// reply is an answer that is not plain JSON with status 200. It writes itself.
type reply func(http.ResponseWriter)

func (r route) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	answer, err := r.handle(request)
	if err != nil {
		writeError(w, err)
	} else if write, isReply := answer.(reply); isReply {
		write(w)
	} else {
		writeJSON(w, http.StatusOK, answer)
	}
}

func writeJSON(w http.ResponseWriter, status int, body any) {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	// Escaping would change the bytes of recorded messages. Browsers are told not to sniff.
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(body); err != nil {
		writeError(w, err)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = w.Write(out.Bytes())
}

// file is a reply that a browser saves rather than shows, since it quotes captured text.
func file(name, contentType string, content []byte) reply {
	return func(w http.ResponseWriter) {
		w.Header().Set("Content-Type", contentType)
		w.Header().Set("Content-Disposition", `attachment; filename="`+name+`"`)
		_, _ = w.Write(content)
	}
}

// orEmpty keeps a list from being written as null.
func orEmpty[T any](list []T) []T {
	if list == nil {
		return []T{}
	}
	return list
}
