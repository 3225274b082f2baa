package admin

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"net/http"
	"os"
	"time"

	"github.com/mcpvigil/mcpvigil/configs"
	"github.com/mcpvigil/mcpvigil/internal/app/monitor"
)

// callStore runs a handler in this process.
func (c Client) callStore(request *http.Request, out io.Writer) error {
	dir := c.DataDir
	if _, err := os.Stat(dir); errors.Is(err, fs.ErrNotExist) && request.Method == http.MethodGet {
		// A read must not create a folder whose name may be a typo, so an empty one is used instead.
		if dir, err = os.MkdirTemp("", "mcpvigil-empty-"); err != nil {
			return err
		}
		defer os.RemoveAll(dir)
	}
	opened, err := monitor.Open(dir, 200*time.Millisecond, c.Logger)
	if err != nil {
		return err
	}
	w := &directWriter{header: http.Header{}, out: out}
	apiHandler(Options{Monitor: opened}).ServeHTTP(w, withUser(request, User{claimedActor(request), configs.AdminOperator, viaLocal}))
	if w.status >= http.StatusMultipleChoices {
		w.err = refusal(w.status, &w.refusal)
	}
	return errors.Join(w.err, opened.Close(request.Context()))
}

// directWriter passes an answer on, and keeps a refusal.
type directWriter struct {
	header  http.Header
	status  int
	out     io.Writer
	refusal bytes.Buffer
	err     error
}

func (w *directWriter) Header() http.Header    { return w.header }
func (w *directWriter) WriteHeader(status int) { w.status = status }

func (w *directWriter) Write(content []byte) (n int, err error) {
	if w.status >= http.StatusMultipleChoices {
		return w.refusal.Write(content)
	}
	if n, err = w.out.Write(content); err != nil {
		w.err = err
	}
	return n, err
}
