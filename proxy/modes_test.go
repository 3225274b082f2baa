package proxy_test

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/mcpvigil/mcpvigil/configs"
	"github.com/mcpvigil/mcpvigil/proxy"
)

// identity is a self-signed certificate for loopback, and so its own private CA.
type identity struct {
	certFile, keyFile string
	pair              tls.Certificate
	pool              *x509.CertPool
}

func newIdentity(t testing.TB, name string) identity {
	key := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: name}, NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(time.Hour),
		IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, IsCA: true, BasicConstraintsValid: true,
	}
	cert := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: must(x509.CreateCertificate(rand.Reader, template, template, key.Public(), key))})
	private := pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: must(x509.MarshalPKCS8PrivateKey(key))})
	dir := t.TempDir()
	id := identity{filepath.Join(dir, "cert.pem"), filepath.Join(dir, "key.pem"), must(tls.X509KeyPair(cert, private)), poolOf(cert)}
	for path, content := range map[string][]byte{id.certFile: cert, id.keyFile: private} {
		if err := os.WriteFile(path, content, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return id
}

func poolOf(certificatePEM []byte) *x509.CertPool {
	pool := x509.NewCertPool()
	pool.AppendCertsFromPEM(certificatePEM)
	return pool
}

func (id identity) serve(http2 bool) func(*httptest.Server) {
	return func(server *httptest.Server) {
		server.EnableHTTP2, server.TLS = http2, &tls.Config{Certificates: []tls.Certificate{id.pair}}
		server.StartTLS()
	}
}

func (id identity) trusted() setting {
	return withTarget(func(target *configs.Target) { target.TLS.CAFile = id.certFile })
}

// useForward makes the agent dial the server's own URL through the forward proxy.
func (r *rig) useForward() (address string) {
	caDir := r.t.TempDir()
	r.transport().TLSClientConfig = &tls.Config{RootCAs: poolOf(must(proxy.ForwardCA(caDir)))}
	address = r.listen(func(l net.Listener) error { return r.proxy.ServeForward(l, caDir) })
	r.transport().Proxy = http.ProxyURL(&url.URL{Scheme: "http", Host: address})
	r.base, r.url = r.server.URL, r.options.Config.Targets["shop"].URL
	return address
}

// mode is one way in which HTTP traffic crosses the proxy.
type mode struct {
	name                string
	tls, http2, forward bool
}

var modes = []mode{
	{name: "reverse"},
	{name: "reverse TLS", tls: true},
	{name: "reverse h2", tls: true, http2: true},
	{name: "forward", forward: true},
	{name: "forward TLS", forward: true, tls: true},
	{name: "forward h2", forward: true, tls: true, http2: true},
}

func (m mode) rig(t testing.TB, handler http.HandlerFunc, settings ...setting) *rig {
	t.Helper()
	start := (*httptest.Server).Start
	if m.tls {
		id := newIdentity(t, "server")
		start = id.serve(m.http2)
		settings = append(settings, id.trusted(), func(r *rig) {
			r.options.Config.TLS = configs.ServerTLS{CertFile: id.certFile, KeyFile: id.keyFile}
			r.transport().TLSClientConfig, r.transport().ForceAttemptHTTP2 = &tls.Config{RootCAs: id.pool}, m.http2
		})
	}
	r := startRig(t, handler, start, settings...)
	if m.forward {
		r.useForward()
	}
	return r
}

func inEveryMode(t *testing.T, test func(*testing.T, mode)) {
	for _, m := range modes {
		t.Run(m.name, func(t *testing.T) { test(t, m) })
	}
}
