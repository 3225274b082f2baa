package proxy_test

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/mcpvigil/mcpvigil/configs"
	"github.com/mcpvigil/mcpvigil/record"
)

// overwrite puts this identity into another's files.
func (id identity) overwrite(t *testing.T, other identity) {
	same(t, "writing the certificate", os.WriteFile(other.certFile, must(os.ReadFile(id.certFile)), 0o600), nil)
	same(t, "writing the key", os.WriteFile(other.keyFile, must(os.ReadFile(id.keyFile)), 0o600), nil)
}

func TestCertificatesAreReloadedWhenTheirFilesChange(t *testing.T) {
	listener, client, ca := newIdentity(t, "listener"), newIdentity(t, "client"), newIdentity(t, "server")
	var served atomic.Pointer[tls.Certificate]
	served.Store(&ca.pair)
	start := func(s *httptest.Server) {
		s.TLS = &tls.Config{GetConfigForClient: func(*tls.ClientHelloInfo) (*tls.Config, error) {
			return &tls.Config{Certificates: []tls.Certificate{*served.Load()}, ClientAuth: tls.RequireAnyClientCert, NextProtos: []string{"h2"}}, nil
		}}
		s.EnableHTTP2 = true
		s.StartTLS()
	}
	var presented atomic.Pointer[x509.Certificate]
	r := startRig(t, func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, r.TLS.PeerCertificates[0].Subject.CommonName)
	}, start, func(r *rig) {
		r.options.Config.TLS = configs.ServerTLS{CertFile: listener.certFile, KeyFile: listener.keyFile}
		r.transport().DisableKeepAlives = true
		r.transport().TLSClientConfig = &tls.Config{InsecureSkipVerify: true, VerifyConnection: func(state tls.ConnectionState) error {
			presented.Store(state.PeerCertificates[0])
			return nil
		}}
	}, withTarget(func(target *configs.Target) {
		target.TLS = configs.ClientTLS{CAFile: ca.certFile, CertFile: client.certFile, KeyFile: client.keyFile}
	}))
	names := func() string { return r.get().text() + " behind " + presented.Load().Subject.CommonName }
	same(t, "at first", names(), "client behind listener")

	renewed := newIdentity(t, "renewed server")
	served.Store(&renewed.pair)
	renewed.overwrite(t, ca)
	newIdentity(t, "renewed client").overwrite(t, client)
	newIdentity(t, "renewed listener").overwrite(t, listener)
	eventually(t, "all three are in use", func() bool { return names() == "renewed client behind renewed listener" })
}

func TestAClientThatHalfClosesIsToldWhyItsCallEnded(t *testing.T) {
	arrived := make(chan struct{})
	r := newRig(t, func(_ http.ResponseWriter, r *http.Request) {
		bodyOf(r)
		close(arrived)
		<-r.Context().Done()
	})
	conn := r.dial("", callOf(1, "t"))
	receive(t, arrived, "the call")
	same(t, "half-closing", conn.(*net.TCPConn).CloseWrite(), nil)
	var reply strings.Builder
	_, _ = conn.(*net.TCPConn).WriteTo(&reply)
	mentions(t, "the reply", reply.String(), "keep it open until the reply ends")
	same(t, "outcome", r.one(t, "tools/call").Outcome, record.OutcomeCancelled)
}
