package admin

import (
	"encoding/pem"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestARemoteDaemonIsTrustedOnlyThroughItsCA(t *testing.T) {
	daemon := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.WriteString(w, r.Header.Get("Authorization"))
	}))
	daemon.Config.ErrorLog = log.New(io.Discard, "", 0)
	daemon.StartTLS()
	defer daemon.Close()
	ca := filepath.Join(t.TempDir(), "ca.pem")
	if err := os.WriteFile(ca, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: daemon.Certificate().Raw}), 0o600); err != nil {
		t.Fatal(err)
	}
	for caFile, want := range map[string]string{ca: "Bearer mine", "": "pass its CA with --admin-ca", ca + ".gone": "ca.pem.gone"} {
		var answer strings.Builder
		remote, err := NewRemote(daemon.URL, "mine", caFile)
		if err == nil {
			err = remote.call(httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/api/v1/me", nil), &answer)
		}
		if (err == nil) != (caFile == ca) || err == nil && answer.String() != want || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("with the CA %q: got %q, %v", caFile, answer.String(), err)
		}
	}
}
