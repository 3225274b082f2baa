package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/mcpvigil/mcpvigil/internal/dev/bubblewrap"
	"github.com/mcpvigil/mcpvigil/record"
)

// longestScan is a little more than a scan's own limit.
const longestScan = 16 * time.Minute

// sandbox runs a server and its scan together, so that they share a loopback and see no other network.
type sandbox struct {
	// cache holds the installed servers, and gets the results.
	cache                string
	nodeModules, scanner string
}

func (b sandbox) resultFile(e entry, release string) string {
	return filepath.Join(b.cache, "results", e.Name+"@"+release+".json")
}

func (b sandbox) saved(_ context.Context, e entry, release string) (*record.Result, error) {
	text, err := os.ReadFile(b.resultFile(e, release))
	if err != nil {
		return nil, err
	}
	result := new(record.Result)
	return result, json.Unmarshal(text, result)
}

func (b sandbox) scan(ctx context.Context, e entry, release string) (*record.Result, error) {
	temp, err := os.MkdirTemp("", "mcpvigil-release")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(temp)
	arguments, err := b.arguments(temp, release)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, longestScan)
	defer cancel()
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, "bwrap", append(arguments, "bash", "-c", e.script())...)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	// The scan's exit status is its verdict, so only a missing result is an error.
	if err := cmd.Run(); !json.Valid(stdout.Bytes()) {
		return nil, fmt.Errorf("no result (%w): %s", err, stderr.Bytes())
	}
	if err := os.MkdirAll(filepath.Dir(b.resultFile(e, release)), 0o755); err != nil {
		return nil, err
	}
	if err := os.WriteFile(b.resultFile(e, release), stdout.Bytes(), 0o644); err != nil {
		return nil, err
	}
	return b.saved(ctx, e, release)
}

// arguments show the server the system's programs and the installed packages, and nothing of the user's.
func (b sandbox) arguments(temp, release string) ([]string, error) {
	_, node, err := bubblewrap.Node()
	if err != nil {
		return nil, err
	}
	work := filepath.Join(temp, "work")
	for _, folder := range []string{"tmp", "data"} {
		if err := os.MkdirAll(filepath.Join(work, folder), 0o755); err != nil {
			return nil, err
		}
	}
	if err := os.CopyFS(temp, servers); err != nil {
		return nil, err
	}
	// A conda environment works only at the path that it was made at.
	conda := filepath.Join(b.cache, "conda")
	arguments := bubblewrap.Arguments([]string{"/etc/group", "/etc/hosts", "/etc/nsswitch.conf", "/etc/alternatives", node, conda},
		"--ro-bind-try", filepath.Join(b.cache, "go"), "/opt/go", "--ro-bind", b.nodeModules, "/opt/node_modules",
		"--ro-bind", filepath.Join(temp, "servers"), "/opt/servers", "--ro-bind", b.scanner, "/opt/mcpvigil",
		"--bind", work, "/scratch")
	arguments = append(arguments, "--new-session", "--clearenv", "--chdir", "/scratch/data")
	for name, value := range map[string]string{
		"PATH": filepath.Join(node, "bin") + ":/usr/bin:/bin", "HOME": "/scratch", "TMPDIR": "/scratch/tmp",
		"NPM": "/opt/node_modules", "CONDA": conda, "GO": "/opt/go", "SERVERS": "/opt/servers", "RELEASE": release,
	} {
		arguments = append(arguments, "--setenv", name, value)
	}
	return arguments, nil
}

// script sets up, starts and scans the server. Whatever is left running ends with the sandbox.
func (e entry) script() string {
	script := "{ :\n" + e.Setup + "\n} >&2\n"
	scan := "exec /opt/mcpvigil scan --seed 1 --format json --calls all " + e.Flags
	address, _ := url.Parse(e.URL) // a bad one fails the scan
	if e.URL == "" {
		return script + scan + " -- " + e.Run
	}
	return script + "(" + e.Run + ") >/scratch/server.log 2>&1 &\n" +
		"for try in {1..600}; do (: </dev/tcp/127.0.0.1/" + address.Port() + ") 2>/dev/null && break; kill -0 $! || break; sleep 0.1; done\n" +
		"cat /scratch/server.log >&2\n" + scan + " " + e.URL
}
