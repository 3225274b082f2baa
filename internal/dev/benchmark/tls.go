package main

import (
	"bytes"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"github.com/mcpvigil/mcpvigil/record"
)

// secure repeats the main figure with TLS and HTTP/2 on both sides of the hop.
func (b *bench) secure() error {
	if err := loadRealTexts(); err != nil {
		return err
	}
	identity := filepath.Join(b.folder, "identity.pem")
	if err := writeIdentity(identity); err != nil {
		return err
	}
	server, err := b.startRole("server", "server", "-identity", identity, b.goRoot)
	if err != nil {
		return err
	}
	upstream := "https://" + server.address
	var all []*clientPool
	for _, start := range []starter{
		func() (*hop, error) {
			return b.startRole("httputil.ReverseProxy", "baseline", "-identity", identity, upstream)
		},
		func() (*hop, error) {
			return b.startOurs("mcpvigil", "--upstream", upstream+"/mcp", "--upstream-ca", identity, "--tls-cert", identity, "--tls-key", identity)
		},
	} {
		h, err := start()
		if err != nil {
			return err
		}
		h.identity = identity
		c, err := connect(h, connections, record.Revision20260728, mixedPath)
		if err != nil {
			return err
		}
		all = append(all, c)
	}
	rows, err := b.compareCPU(all, b.calls/2, calls(1))
	if err != nil {
		return err
	}
	show("CPU per call on the real mix, with TLS and HTTP/2 on both sides", "µs", rows...)
	return all[1].noteLosses()
}

// writeIdentity writes a self-signed certificate for loopback and its key to one file.
func writeIdentity(path string) error {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return err
	}
	template := &x509.Certificate{NotAfter: time.Now().AddDate(1, 0, 0), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return err
	}
	private, err := x509.MarshalPKCS8PrivateKey(key)
	if err != nil {
		return err
	}
	return os.WriteFile(path, append(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}),
		pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private})...), 0o600)
}

// newTransport trusts the identity, if there is one, and then speaks only HTTP/2.
func newTransport(identity string) (*http.Transport, error) {
	transport := &http.Transport{MaxIdleConnsPerHost: 256, DisableCompression: true}
	if identity == "" {
		return transport, nil
	}
	certificate, err := os.ReadFile(identity)
	transport.TLSClientConfig, transport.Protocols = &tls.Config{RootCAs: x509.NewCertPool()}, new(http.Protocols)
	transport.TLSClientConfig.RootCAs.AppendCertsFromPEM(certificate)
	transport.Protocols.SetHTTP2(true)
	return transport, err
}

// postSecurely is post over HTTP/2, for 2026-07-28 alone.
func (a *agent) postSecurely(m message, body []byte) (*http.Response, error) {
	request, err := http.NewRequest(http.MethodPost, a.url, bytes.NewReader(body))
	if err != nil {
		return nil, fmt.Errorf("a request to %s: %w", a.url, err)
	}
	request.Header = http.Header{
		"Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"},
		"Mcp-Protocol-Version": {string(a.revision)}, "Mcp-Method": {m.method},
	}
	if m.name != "" {
		request.Header.Set("Mcp-Name", m.name)
	}
	return a.transport.RoundTrip(request)
}
