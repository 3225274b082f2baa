package proxy_test

import (
	"crypto/tls"
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/mcpvigil/mcpvigil/configs"
)

func TestAServersCertificateIsAlwaysVerified(t *testing.T) {
	for _, forward := range []bool{false, true} {
		r := startRig(t, func(http.ResponseWriter, *http.Request) { t.Error("an unverified server was called") },
			newIdentity(t, "server").serve(false), newIdentity(t, "another").trusted())
		if forward {
			r.useForward()
		}
		got := r.post(callOf(1, "t"))
		same(t, "status", got.status, http.StatusBadGateway)
		mentions(t, "the reason", got.text(), "tls.ca_file")
	}
}

func TestAClientCertificateIsPresented(t *testing.T) {
	server, ours := newIdentity(t, "server"), newIdentity(t, "mcpvigil")
	start := func(s *httptest.Server) {
		s.TLS = &tls.Config{Certificates: []tls.Certificate{server.pair}, ClientCAs: ours.pool, ClientAuth: tls.RequireAndVerifyClientCert}
		s.StartTLS()
	}
	whoCalls := func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, r.TLS.PeerCertificates[0].Subject.CommonName)
	}
	r := startRig(t, whoCalls, start, server.trusted())
	same(t, "status without one", r.get().status, http.StatusBadGateway)
	r = startRig(t, whoCalls, start, server.trusted(), withTarget(func(target *configs.Target) {
		target.TLS.CertFile, target.TLS.KeyFile = ours.certFile, ours.keyFile
	}))
	same(t, "the caller", r.get().text(), "mcpvigil")
}

func TestReloadRenewsOurCertificate(t *testing.T) {
	r := mode{tls: true}.rig(t, echoAddress)
	renewed, config := newIdentity(t, "renewed"), r.options.Config
	config.TLS = configs.ServerTLS{CertFile: renewed.certFile, KeyFile: renewed.keyFile}
	same(t, "Reload", r.proxy.Reload(config), nil)
	r.transport().TLSClientConfig.RootCAs = renewed.pool
	same(t, "the reply", r.get().text(), "/mcp")
}
