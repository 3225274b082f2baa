package proxy_test

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/elazarl/goproxy"

	"github.com/mcpvigil/mcpvigil/configs"
	"github.com/mcpvigil/mcpvigil/proxy"
)

func TestOtherHostsAreRefusedUnlessTheyMayTunnelUnread(t *testing.T) {
	id := newIdentity(t, "bystander")
	for _, start := range []func(*httptest.Server){(*httptest.Server).Start, id.serve(false)} {
		bystander := httptest.NewUnstartedServer(always("private"))
		start(bystander)
		t.Cleanup(bystander.Close)
		r := mode{forward: true}.rig(t, echoAddress)
		r.transport().TLSClientConfig.RootCAs = id.pool // so interception would fail

		if got, err := r.try(t.Context(), http.MethodGet, bystander.URL+"/mcp", nil); err == nil {
			mentions(t, "the refusal", got.text(), "add it to tunnel")
		}
		mentions(t, "the log", r.logged(), "is not the server of a target")

		config := r.options.Config
		config.Tunnel = []string{bystander.Listener.Addr().String()}
		same(t, "Reload", r.proxy.Reload(config), nil)
		same(t, "the reply", r.do(http.MethodPost, bystander.URL+"/mcp", callOf(1, "t")).text(), "private")
		same(t, "exchanges", len(r.all()), 0)
	}
}

func TestATunnelLeadsToItsTargetWhateverHostIsNamedInside(t *testing.T) {
	bystander := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the inner Host was dialled") }))
	t.Cleanup(bystander.Close)
	r := newRig(t, func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, "reached "+r.Host) })
	conn, server := must(net.Dial("tcp", r.useForward())), r.server.Listener.Addr()
	defer conn.Close()
	// The request comes along with the CONNECT, which a plain hijack would lose.
	fmt.Fprintf(conn, "CONNECT %s HTTP/1.1\r\nHost: %[1]s\r\n\r\nGET /mcp HTTP/1.1\r\nHost: %s\r\nConnection: close\r\n\r\n", server, bystander.Listener.Addr())
	mentions(t, "the reply", string(must(io.ReadAll(conn))), "reached "+server.String())
}

func TestTargetsOnOneServerAreToldApartByPathAndQuery(t *testing.T) {
	r := mode{forward: true, tls: true}.rig(t, always(resultOf(1, "x")), withPrefix, func(r *rig) {
		r.options.Config.Targets["tenant"] = configs.Target{URL: r.server.URL + "/mcp?tenant=2"}
	})
	for i, c := range [][2]string{{"/mcp", "shop"}, {"/other", "other"}, {"/mcp?tenant=2", "tenant"}} {
		r.do(http.MethodPost, r.base+c[0], callOf(1, "t")).text()
		same(t, c[0], r.seen(t, "tools/call", i+1)[i].Target, c[1])
	}
}

func TestAnAgentThatDoesNotTrustOurCAIsExplained(t *testing.T) {
	r := mode{forward: true, tls: true}.rig(t, echoAddress)
	builtIn := x509.NewCertPool()
	builtIn.AppendCertsFromPEM(goproxy.CA_CERT)
	r.transport().TLSClientConfig = &tls.Config{RootCAs: builtIn}
	if _, err := r.try(t.Context(), http.MethodGet, r.url, nil); err == nil {
		t.Fatal("goproxy's public CA signed the certificate")
	}
	eventually(t, "the operator is told", func() bool { return bytes.Contains([]byte(r.logged()), []byte("mcpvigil ca")) })
}

func TestEachFolderHasOneCAOfItsOwnAndADamagedOneIsKept(t *testing.T) {
	dir := t.TempDir()
	var asking sync.WaitGroup
	certificates := make([]string, 4)
	for i := range certificates {
		asking.Go(func() { certificates[i] = string(must(proxy.ForwardCA(dir))) })
	}
	asking.Wait()
	for _, certificate := range certificates {
		same(t, "the certificate", certificate, certificates[0])
	}
	block, rest := pem.Decode([]byte(certificates[0]))
	same(t, "all that is printed", block.Type+string(rest), "CERTIFICATE")
	same(t, "another folder's is the same", string(must(proxy.ForwardCA(t.TempDir()))) == certificates[0], false)

	path := filepath.Join(dir, "ca-key.pem")
	same(t, "damaging it", os.WriteFile(path, []byte("damaged"), 0o600), nil)
	_, err := proxy.ForwardCA(dir)
	mentions(t, "the error", fmt.Sprint(err), path)
	same(t, "the file", string(must(os.ReadFile(path))), "damaged")
}
