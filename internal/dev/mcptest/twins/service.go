package twins

import (
	"bufio"
	_ "embed"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/mcpvigil/mcpvigil/internal/dev/mcptest"
)

//go:embed service.py
var serviceSource string

// The tokens of a Service's two users.
const (
	FirstToken  = "first-users-token"
	SecondToken = "second-users-token"
)

// Service is a twin that several users reach over HTTP. Its flaws need two
// clients, two users or two calls. GET /state says what was harmed and left.
type Service struct {
	Flawed bool
	// Stateless speaks 2026-07-28 in place of 2025-11-25.
	Stateless bool
	// Prose has no hints, camel case, random ids, and errors dressed as results.
	Prose bool
}

// Start runs the service until the test ends, and returns its origin.
func (s Service) Start(t testing.TB) string {
	t.Helper()
	if runtime.GOOS == "windows" {
		t.Skip("the twins need a POSIX shell")
	}
	choose := func(first bool, yes, no string) string {
		if first {
			return yes
		}
		return no
	}
	return Serve(t, mcptest.Program(t, "python3"), "-c", serviceSource,
		choose(s.Flawed, "flawed", "sound"), choose(s.Stateless, "stateless", "legacy"), choose(s.Prose, "prose", "json"), t.TempDir())
}

// Serve runs a program that prints its port on loopback, until the test ends. It returns the origin.
func Serve(t testing.TB, program string, arguments ...string) string {
	t.Helper()
	command := exec.CommandContext(t.Context(), program, arguments...)
	command.Stderr = t.Output()
	output, err := command.StdoutPipe()
	if err == nil {
		err = command.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = command.Wait() }) // it is killed
	port, err := bufio.NewReader(output).ReadString('\n')
	if err != nil {
		t.Fatalf("%s printed no port: %v", program, err)
	}
	return "http://127.0.0.1:" + strings.TrimSpace(port)
}

//go:embed sdk.mjs
var sdkSource []byte

// StartOnSDK runs a server on a release of the TypeScript SDK, and returns its
// origin. Its clients share one "transport", one "server" or "nothing".
func StartOnSDK(t testing.TB, version, shared string) string {
	t.Helper()
	script := filepath.Join(t.TempDir(), "sdk.mjs")
	if err := os.WriteFile(script, sdkSource, 0o600); err != nil {
		t.Fatal(err)
	}
	return Serve(t, mcptest.Program(t, "node"), script, mcptest.NodeModule(t, "sdk-"+version), shared)
}
