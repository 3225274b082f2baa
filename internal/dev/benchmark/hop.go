package main

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/kballard/go-shellquote"
	"github.com/prometheus/procfs"
)

// errNotInstalled is for an outside program that is not installed. Its row is left out, with a note.
var errNotInstalled = errors.New("not installed; source .ci/setup to have it")

// hop is a process that the driver can call.
type hop struct {
	name    string
	address string
	cmd     *exec.Cmd
	// admin and dataDir are set for mcpvigil.
	admin, dataDir string
	// identity is the file with its certificate, if it speaks TLS.
	identity string
}

func freeAddress() string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		panic(err)
	}
	defer listener.Close()
	return listener.Addr().String()
}

func (b *bench) start(h *hop, program string, args ...string) (*hop, error) {
	h.cmd = exec.CommandContext(b.ctx, program, args...)
	h.cmd.Stderr = os.Stderr
	if err := h.cmd.Start(); err != nil {
		return nil, err
	}
	b.running = append(b.running, h)
	for _, address := range []string{h.address, h.admin} {
		for deadline := time.Now().Add(30 * time.Second); address != ""; time.Sleep(10 * time.Millisecond) {
			conn, err := net.Dial("tcp", address)
			if err == nil {
				conn.Close()
				break
			}
			if time.Now().After(deadline) {
				return nil, fmt.Errorf("%s did not start: %w", h.name, err)
			}
		}
	}
	return h, nil
}

func (h *hop) stop() {
	_ = h.cmd.Process.Signal(syscall.SIGTERM) // it may have ended already
	_ = h.cmd.Wait()
	if h.dataDir != "" {
		_ = os.RemoveAll(h.dataDir)
	}
}

func (b *bench) startRole(name, role string, args ...string) (*hop, error) {
	h := &hop{name: name, address: freeAddress()}
	return b.start(h, b.self, slices.Concat([]string{"-role", role}, args, []string{h.address})...)
}

func (b *bench) startBaseline() (*hop, error) {
	return b.startRole("httputil.ReverseProxy", "baseline", "http://"+b.server.address)
}

// startOurs runs mcpvigil with the default config, but for the flags.
func (b *bench) startOurs(name string, flags ...string) (*hop, error) {
	dataDir, err := os.MkdirTemp(b.folder, "data-")
	if err != nil {
		return nil, err
	}
	h := &hop{name: name, address: freeAddress(), admin: freeAddress(), dataDir: dataDir}
	return b.start(h, b.binary, append([]string{"serve", "--log-level=error", "--data-dir", dataDir, "--listen", h.address, "--admin-listen", h.admin}, flags...)...)
}

func (b *bench) upstreamFlag() string { return "--upstream=http://" + b.server.address + "/mcp" }

func (b *bench) stdioServer() []string { return []string{b.self, "-role", "stdio-server", b.goRoot} }

func (b *bench) startNginx() (*hop, error) {
	program, err := exec.LookPath("nginx")
	if err != nil {
		return nil, fmt.Errorf("nginx is %w", errNotInstalled)
	}
	h := &hop{name: "nginx", address: freeAddress()}
	config := filepath.Join(b.folder, "nginx.conf")
	err = os.WriteFile(config, fmt.Appendf(nil, `daemon off; master_process off; error_log stderr; pid nginx.pid;
events { worker_connections 16000; }
http {
  access_log off; keepalive_requests 1000000;
  client_body_temp_path t; proxy_temp_path t; fastcgi_temp_path t; uwsgi_temp_path t; scgi_temp_path t;
  upstream mcp { server %s; keepalive 64; keepalive_requests 1000000; }
  server { listen %s; location / { proxy_pass http://mcp; proxy_http_version 1.1; proxy_set_header Connection ""; proxy_buffering off; } }
}
`, b.server.address, h.address), 0o600)
	if err != nil {
		return nil, err
	}
	return b.start(h, program, "-p", b.folder, "-e", "stderr", "-c", config)
}

// onLoopback makes a Node program that has no option for it listen on loopback alone.
const onLoopback = `data:text/javascript,import net from "node:net"; const listen = net.Server.prototype.listen;` +
	`net.Server.prototype.listen = function (port, ready) { return listen.call(this, port, "127.0.0.1", ready) }`

func (b *bench) startSupergateway() (*hop, error) {
	script := filepath.Join(os.Getenv("MCPVIGIL_TEST_NODE_MODULES"), ".bin", "supergateway")
	if _, err := os.Stat(script); err != nil {
		return nil, fmt.Errorf("supergateway is %w", errNotInstalled)
	}
	h := &hop{name: "supergateway", address: freeAddress()}
	_, port, _ := net.SplitHostPort(h.address)
	return b.start(h, "node", "--import", onLoopback, script, "--stdio", shellquote.Join(b.stdioServer()...),
		"--outputTransport", "streamableHttp", "--stateful", "--port", port, "--logLevel", "none")
}

// cpuTime is counted in ticks of 10 ms, so what it measures must take far longer.
func cpuTime(pid int) (time.Duration, error) {
	process, err := procfs.NewProc(pid)
	if err != nil {
		return 0, err
	}
	stat, err := process.Stat()
	return time.Duration(stat.CPUTime() * float64(time.Second)), err
}

// memory is a process's resident bytes without mapped files, which the system can take back.
func memory(pid int) (float64, error) {
	process, err := procfs.NewProc(pid)
	if err != nil {
		return 0, err
	}
	status, err := process.NewStatus()
	return float64(status.RssAnon), err
}
