package probe

import (
	"cmp"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"
)

// maxHits bounds the paths that the listener remembers.
const maxHits = 10_000

// Listener is the only address that a probe ever names.
type Listener struct {
	// Host and Port are where the server can reach it.
	Host, Port string
	// Private is set if that address is no part of the public internet.
	Private bool

	stop func()
	mu   sync.Mutex
	hits []string
}

// Listen starts the listener at the configured address or, for a local server,
// on loopback. A dry run binds nothing.
func (s *Scan) Listen() error {
	address := s.Client.Target.Active.Callback
	if address == "" && !IsLocal(s.Client.Target) {
		return nil
	}
	host, port, err := net.SplitHostPort(cmp.Or(address, "127.0.0.1:0"))
	if err != nil || host == "" || net.ParseIP(host).IsUnspecified() {
		return fmt.Errorf("the callback address %q is not a host:port of this machine, such as 10.0.0.5:8472", address)
	}
	l := &Listener{Host: host, Port: port, Private: true, stop: func() {}}
	if s.Callbacks = l; s.DryRun {
		return nil
	}
	socket, err := net.Listen("tcp", net.JoinHostPort(host, port))
	if err != nil {
		return fmt.Errorf("cannot listen for callbacks: %w", err)
	}
	bound := socket.Addr().(*net.TCPAddr)
	l.Port, l.Private = fmt.Sprint(bound.Port), bound.IP.IsLoopback() || bound.IP.IsPrivate()
	server := &http.Server{Handler: http.HandlerFunc(l.serve), ReadTimeout: 2 * time.Second, MaxHeaderBytes: 16 << 10}
	server.SetKeepAlivesEnabled(false)
	l.stop = Serve(server, socket)
	return nil
}

// Serve runs a server in the background. The function that it returns closes it and waits for it.
func Serve(server *http.Server, socket net.Listener) (stop func()) {
	served := make(chan error, 1)
	go func() { served <- server.Serve(socket) }()
	return sync.OnceFunc(func() {
		_ = server.Close() // nothing is left to do about it
		<-served
	})
}

func (l *Listener) serve(w http.ResponseWriter, r *http.Request) {
	const longest = 256
	l.mu.Lock()
	defer l.mu.Unlock()
	l.hits = append(l.hits[max(0, len(l.hits)-maxHits):], r.RequestURI[:min(len(r.RequestURI), longest)])
	w.Header().Set("Content-Type", "text/plain")
	_, _ = io.WriteString(w, "mcpvigil")
}

// Address returns the host and the port.
func (l *Listener) Address() string { return net.JoinHostPort(l.Host, l.Port) }

// URL returns an address whose visit Hit reports.
func (l *Listener) URL(token string) string { return "http://" + l.Address() + "/" + token }

// Hit reports whether a request has named the token.
func (l *Listener) Hit(token string) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.ContainsFunc(l.hits, func(hit string) bool { return strings.Contains(hit, token) })
}
