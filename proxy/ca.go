package proxy

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
)

const (
	// caFile holds the key and the certificate together, so that neither is ever without the other.
	caFile       = "ca-key.pem"
	caValidYears = 10
)

// ForwardCA returns the certificate, as PEM, that agents must trust to use the
// forward proxy over HTTPS. It creates the authority in caDir on first use.
func ForwardCA(caDir string) (certificatePEM []byte, err error) {
	ca, err := loadCA(caDir)
	if err != nil {
		return nil, err
	}
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: ca.Certificate[0]}), nil
}

func loadCA(dir string) (*tls.Certificate, error) {
	if dir == "" {
		return nil, errors.New("the forward proxy's CA needs a folder")
	}
	path := filepath.Join(dir, caFile)
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		text, err = createCA(path)
	}
	if err != nil {
		return nil, fmt.Errorf("the forward proxy's CA: %w", err)
	}
	ca, err := tls.X509KeyPair(text, text)
	if err == nil && time.Now().After(ca.Leaf.NotAfter) {
		err = errors.New("it has expired")
	}
	if err != nil {
		return nil, fmt.Errorf("the forward proxy's CA in %s cannot be used: %w; move the file away to get a new one", path, err)
	}
	return &ca, nil
}

// createCA takes a lock, since the daemon and the command that prints the
// certificate must end up with the same one.
func createCA(path string) ([]byte, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	lock := flock.New(path + ".lock")
	if err := lock.Lock(); err != nil {
		return nil, err
	}
	defer lock.Close()
	if text, err := os.ReadFile(path); !errors.Is(err, fs.ErrNotExist) {
		return text, err
	}
	text, err := generateCA()
	if err != nil {
		return nil, err
	}
	if err := os.WriteFile(path+".new", text, 0o600); err != nil {
		return nil, err
	}
	return text, os.Rename(path+".new", path)
}

func generateCA() ([]byte, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	now := time.Now()
	template := &x509.Certificate{
		Subject:   pkix.Name{Organization: []string{"mcpvigil"}, CommonName: "mcpvigil forward proxy " + rand.Text()[:8]},
		NotBefore: now.AddDate(0, 0, -1), NotAfter: now.AddDate(caValidYears, 0, 0),
		KeyUsage: x509.KeyUsageCertSign | x509.KeyUsageCRLSign, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
		IsCA: true, BasicConstraintsValid: true, MaxPathLenZero: true,
	}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return nil, err
	}
	private, err := x509.MarshalPKCS8PrivateKey(key)
	if err != nil {
		return nil, err
	}
	text := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate})
	return append(text, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private})...), nil
}
