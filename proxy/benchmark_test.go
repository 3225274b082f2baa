//go:build unix

package proxy_test

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"runtime"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/mcpvigil/mcpvigil/configs"
	"github.com/mcpvigil/mcpvigil/proxy"
)

// The agent and the server here are bare sockets, so that most of what is measured is the hop.

const endOfBody = "}}\n"

func post(body string) []byte {
	return fmt.Appendf(nil, "POST /mcp HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\nAccept: application/json, text/event-stream\r\n"+
		"Mcp-Protocol-Version: 2026-07-28\r\nMcp-Method: tools/call\r\nMcp-Name: t\r\nContent-Length: %d\r\n\r\n%s", len(body), body)
}

var benchmarkCall = post(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"t","arguments":{"q":"orders"},` + modernMeta + endOfBody)

func readThrough(reader *bufio.Reader, end string) bool {
	for {
		line, err := reader.ReadSlice('\n')
		if err != nil || bytes.HasSuffix(line, []byte(end)) {
			return err == nil
		}
	}
}

func bareServer(b *testing.B, answer string) *url.URL {
	listener, reply := must(net.Listen("tcp", "127.0.0.1:0")), []byte(answer)
	b.Cleanup(func() { listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go func() {
				defer conn.Close()
				for reader := bufio.NewReaderSize(conn, 512); readThrough(reader, endOfBody); {
					_, _ = conn.Write(reply)
				}
			}()
		}
	}()
	return &url.URL{Scheme: "http", Host: listener.Addr().String()}
}

type bufferPool struct{ sync.Pool }

func (p *bufferPool) Get() []byte       { return *p.Pool.Get().(*[]byte) }
func (p *bufferPool) Put(buffer []byte) { p.Pool.Put(&buffer) }

// eachHop runs measure against the server itself, a tuned ReverseProxy and the relay.
func eachHop(b *testing.B, answer string, measure func(b *testing.B, address string)) {
	for _, hop := range []string{"direct", "ReverseProxy", "relay", "gate"} {
		b.Run(hop, func(b *testing.B) {
			server, listener := bareServer(b, answer), must(net.Listen("tcp", "127.0.0.1:0"))
			defer listener.Close()
			options := proxy.Options{Config: configs.Config{Targets: map[string]configs.Target{"shop": {URL: server.String() + "/mcp"}}}}
			switch hop {
			case "direct":
				measure(b, server.Host)
				return
			case "ReverseProxy":
				transport := &http.Transport{MaxIdleConnsPerHost: 256, DisableCompression: true}
				defer transport.CloseIdleConnections()
				blind := &http.Server{Handler: &httputil.ReverseProxy{
					Rewrite: func(r *httputil.ProxyRequest) { r.SetURL(server) }, Transport: transport,
					BufferPool: &bufferPool{sync.Pool{New: func() any { return new(make([]byte, 32<<10)) }}},
				}}
				go func() { _ = blind.Serve(listener) }()
				defer blind.Close()
			case "gate":
				options.Gate = func(string) proxy.Gate { return wordGate{} }
				fallthrough
			default:
				relay := must(proxy.New(options))
				go func() { _ = relay.Serve(listener) }()
				defer func() { _ = relay.Shutdown(context.Background()) }()
			}
			measure(b, listener.Addr().String())
		})
	}
}

func cpuNanoseconds() int64 {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // it cannot fail for this process
	return usage.Utime.Nano() + usage.Stime.Nano()
}

func BenchmarkCall(b *testing.B) {
	const connections = 16
	body := `{"jsonrpc":"2.0","id":1,"result":{"content":[{"type":"text","text":"` + strings.Repeat("word ", 200) + `"}]` + endOfBody
	answer := fmt.Sprintf("HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n%s", len(body), body)
	eachHop(b, answer, func(b *testing.B, address string) {
		b.ReportAllocs()
		before := cpuNanoseconds()
		var agents sync.WaitGroup
		for range connections {
			agents.Go(func() {
				conn := must(net.Dial("tcp", address))
				defer conn.Close()
				reader := bufio.NewReader(conn)
				for range (b.N + connections - 1) / connections {
					if _, _ = conn.Write(benchmarkCall); !readThrough(reader, endOfBody) {
						b.Error("a reply was cut")
						return
					}
				}
			})
		}
		agents.Wait()
		b.ReportMetric(float64(cpuNanoseconds()-before)/1000/float64(b.N), "cpu-µs/call")
	})
}

func memoryInUse() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc + stats.StackInuse)
}

// BenchmarkIdleStream opens b.N streams; run it with -benchtime 2000x.
func BenchmarkIdleStream(b *testing.B) {
	eachHop(b, "HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n\r\n: open\n\n", func(b *testing.B, address string) {
		const most = 4000
		streams, before := min(b.N, most), memoryInUse()
		for range streams {
			conn := must(net.Dial("tcp", address))
			defer conn.Close()
			_, _ = conn.Write(bytes.ReplaceAll(post(`{"jsonrpc":"2.0","id":1,"method":"subscriptions/listen","params":{`+modernMeta+endOfBody), []byte("Mcp-Method"), []byte("X-Method")))
			readThrough(bufio.NewReader(conn), ": open\n")
		}
		b.ReportMetric(float64(memoryInUse()-before)/1024/float64(streams), "KB/stream")
	})
}
