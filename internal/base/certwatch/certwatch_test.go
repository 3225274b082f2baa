package certwatch_test

import (
	"bytes"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/mcpvigil/mcpvigil/configs"
	"github.com/mcpvigil/mcpvigil/internal/base/certwatch"
)

func expiringIn(year int) (cert, key []byte) {
	public, private, _ := ed25519.GenerateKey(nil)
	template := &x509.Certificate{NotAfter: time.Date(year, 1, 1, 0, 0, 0, 0, time.UTC)}
	signed, _ := x509.CreateCertificate(rand.Reader, template, template, public, private)
	encoded, _ := x509.MarshalPKCS8PrivateKey(private)
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: signed}), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: encoded})
}

func TestABadRenewalKeepsTheOldCertificateAndIsLoggedOnce(t *testing.T) {
	dir := t.TempDir()
	files := certwatch.Files{Cert: filepath.Join(dir, "cert"), Key: filepath.Join(dir, "key"), CA: filepath.Join(dir, "ca")}
	write := func(path string, content []byte) {
		if err := os.WriteFile(path, content, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	oldCert, oldKey := expiringIn(2030)
	newCert, newKey := expiringIn(2040)
	write(files.Cert, oldCert)
	write(files.Key, oldKey)
	write(files.CA, bytes.Join([][]byte{oldCert, newCert}, nil))
	var log strings.Builder
	load := configs.ClientTLS{CertFile: files.Cert, KeyFile: files.Key, CAFile: files.CA}.Load
	watcher, err := certwatch.New("tls", files, load, slog.New(slog.NewTextHandler(&log, nil)))
	if err != nil {
		t.Fatal(err)
	}
	expect := func(step string, changed bool, year int, stale bool, warnings int) {
		t.Helper()
		refreshed, statuses := watcher.Refresh(), watcher.Statuses("")
		if cert := statuses[0]; refreshed != changed || cert.Expires.Year() != year || cert.Stale != stale ||
			statuses[1].Expires.Year() != 2040 || strings.Count(log.String(), "WARN") != warnings {
			t.Errorf("%s: changed %v, %+v\n%s", step, refreshed, statuses, log.String())
		}
	}
	expect("unchanged", false, 2030, false, 0)
	write(files.Cert, newCert)
	expect("the key is yet to come", false, 2030, false, 0)
	expect("it has not come", false, 2030, true, 1)
	expect("it still has not", false, 2030, true, 1)
	write(files.Key, newKey)
	expect("it has come", true, 2040, false, 1)
}
