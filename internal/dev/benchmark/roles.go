package main

import (
	"bufio"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httputil"
	"net/url"
	"os"
	"strconv"
	"sync"
	"time"

	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
)

// runRole runs one of the benchmark's own processes. A listener's address is the last argument.
func runRole(role, identity string, args []string) error {
	if len(args) == 0 {
		return fmt.Errorf("the role %q needs arguments", role)
	}
	server := &http.Server{Addr: args[len(args)-1], ReadHeaderTimeout: time.Minute}
	listen := server.ListenAndServe
	if identity != "" {
		server.ErrorLog = log.New(io.Discard, "", 0) // waiting for the port fails a handshake
		listen = func() error { return server.ListenAndServeTLS(identity, identity) }
	}
	if role == "baseline" {
		upstream, err := url.Parse(args[0])
		if err != nil {
			return err
		}
		transport, err := newTransport(identity)
		if err != nil {
			return err
		}
		server.Handler = baseline(upstream, transport)
		return listen()
	}
	w, err := newWorkload(args[0])
	if err != nil {
		return err
	}
	if role == "stdio-server" {
		return w.serveStdio()
	}
	server.Handler = w
	return listen()
}

// baseline is a tuned httputil.ReverseProxy that records nothing.
func baseline(upstream *url.URL, transport *http.Transport) http.Handler {
	proxy := &httputil.ReverseProxy{
		Rewrite:    func(r *httputil.ProxyRequest) { r.SetURL(upstream) },
		Transport:  transport,
		BufferPool: &bufferPool{},
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_ = http.NewResponseController(w).EnableFullDuplex() // or it cuts some streamed replies
		proxy.ServeHTTP(w, r)
	})
}

type bufferPool struct{ pool sync.Pool }

const bufferSize = 32 << 10

func (p *bufferPool) Get() []byte {
	if buffer, pooled := p.pool.Get().(*[bufferSize]byte); pooled {
		return buffer[:]
	}
	return make([]byte, bufferSize)
}

func (p *bufferPool) Put(buffer []byte) { p.pool.Put((*[bufferSize]byte)(buffer)) }

// ServeHTTP lists as many tools as the query's "tools" says, and answers in its "style".
func (w *workload) ServeHTTP(out http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body) // a cut body does not parse
	root, err := wire.Parse(body)
	if err != nil {
		http.Error(out, err.Error(), http.StatusBadRequest)
		return
	}
	request := wire.Open(root)
	if request.Method.Is(listen.method) {
		out.Header().Set("Content-Type", "text/event-stream")
		out.Header().Set("X-Accel-Buffering", "no")
		fmt.Fprintf(out, `data: {"jsonrpc":"2.0","method":"notifications/subscriptions/acknowledged","params":{%s,"_meta":{%q:%s}}}`+"\n\n",
			listen.params, wire.MetaSubscriptionID, request.ID.Raw())
		_ = http.NewResponseController(out).Flush() // a client that has gone ends the context
		<-r.Context().Done()
		return
	}
	query := r.URL.Query()
	tools, err := strconv.Atoi(query.Get("tools"))
	if err != nil {
		tools = usualTools
	}
	s := style(query.Get("style"))
	reply := w.answer(make([]byte, 0, 3<<10), &request, tools, s)
	if s == events {
		out.Header().Set("Content-Type", "text/event-stream")
		out.Header().Set("X-Accel-Buffering", "no")
		fmt.Fprintf(out, "event: message\ndata: %s\n\n", reply)
		_ = http.NewResponseController(out).Flush() // as the SDKs do
		return
	}
	out.Header().Set("Content-Type", "application/json")
	out.Header().Set("Content-Length", strconv.Itoa(len(reply)))
	_, _ = out.Write(reply)
}

func (w *workload) serveStdio() error {
	var parser wire.Parser
	var reply []byte
	lines := bufio.NewScanner(os.Stdin)
	for lines.Scan() {
		root, err := parser.Parse(lines.Bytes())
		if request := wire.Open(root); err == nil && request.IsRequest() {
			reply = append(w.answer(reply[:0], &request, usualTools, ""), '\n')
			if _, err := os.Stdout.Write(reply); err != nil {
				return err
			}
		}
	}
	return lines.Err()
}
