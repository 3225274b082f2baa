package admin

import (
	"io"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/mcpvigil/mcpvigil/internal/store/datadir"
)

func TestOnlyAReadIsRepeatedWhenTheDaemonHangsUp(t *testing.T) {
	var calls atomic.Int32
	daemon := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if calls.Add(1) != 2 {
			panic(http.ErrAbortHandler)
		}
		_, _ = io.WriteString(w, "7")
	}))
	defer daemon.Close()
	client := Client{DataDir: t.TempDir()}
	claim, err := datadir.NewClaim(client.DataDir)
	if err == nil {
		t.Cleanup(func() { _ = claim.Release() })
		err = claim.Announce(datadir.Daemon{URL: daemon.URL})
	}
	if err != nil {
		t.Fatal(err)
	}
	if got, err := Get[int](t.Context(), client, "status"); got != 7 || err != nil {
		t.Errorf("a read gave %d, %v", got, err)
	}
	if _, err := Call[int](t.Context(), client, http.MethodPost, "reload", nil); err == nil || calls.Load() != 3 {
		t.Errorf("a change gave %v after %d calls", err, calls.Load())
	}
}
