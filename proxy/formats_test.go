package proxy_test

import (
	"bytes"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/mcpvigil/mcpvigil/proxy"
)

// The file holds a private key, so it is built here as format 1 has it.
func TestAFormat1AuthorityIsKeptAndAnUnknownOneUntouched(t *testing.T) {
	key := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	template := &x509.Certificate{NotAfter: time.Now().Add(time.Hour), KeyUsage: x509.KeyUsageCertSign, IsCA: true, BasicConstraintsValid: true}
	certificate := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: must(x509.CreateCertificate(rand.Reader, template, template, key.Public(), key))})
	for label, want := range map[string][]byte{"PRIVATE KEY": certificate, "ANOTHER SHAPE": nil} {
		path := filepath.Join(t.TempDir(), "ca-key.pem")
		content := slices.Concat(certificate, pem.EncodeToMemory(&pem.Block{Type: label, Bytes: must(x509.MarshalPKCS8PrivateKey(key))}))
		if err := os.WriteFile(path, content, 0o600); err != nil {
			t.Fatal(err)
		}
		got, err := proxy.ForwardCA(filepath.Dir(path))
		if !bytes.Equal(got, want) || (err != nil) != (want == nil) || !bytes.Equal(must(os.ReadFile(path)), content) {
			t.Errorf("%s gave %s, %v", label, got, err)
		}
	}
}
