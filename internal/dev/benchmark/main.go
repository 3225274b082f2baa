// Command benchmark runs mcpvigil beside other hops, as separate processes on
// loopback, and prints ratios from that one run. It reads /proc, so it needs Linux.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
)

// part is one group of figures.
type part struct {
	name  string
	usual bool // it runs unless others are asked for
	run   func(*bench) error
}

var parts = []part{
	{"mix", true, (*bench).mix},
	{"tls", true, (*bench).secure},
	{"kinds", true, (*bench).kinds},
	{"cpu", true, (*bench).cpu},
	{"variety", true, (*bench).variety},
	{"burst", true, (*bench).burst},
	{"gateway", true, (*bench).gateway},
	{"latency", true, (*bench).latency},
	{"streams", true, (*bench).streams},
	{"sizes", true, (*bench).sizes},
	{"wrap", true, (*bench).wrap},
	{"fleet", true, (*bench).fleet},
	{"soak", false, (*bench).soak},
	{"paging", false, (*bench).paging},
}

func main() {
	var names []string
	for _, p := range parts {
		names = append(names, p.name)
	}
	b := &bench{}
	only := flag.String("only", "", "the `parts` to run, or all: "+strings.Join(names, ",")+" (default: all but soak and paging)")
	role := flag.String("role", "", "be the `helper` server, stdio-server or baseline")
	identity := flag.String("identity", "", "the `file` with the certificate and key of a helper that speaks TLS")
	flag.IntVar(&b.calls, "calls", 8_000, "the calls in a burst")
	flag.IntVar(&b.rounds, "rounds", 9, "the bursts whose median is shown")
	flag.IntVar(&b.proseBytes, "prose", 512, "the bytes of prose that a result holds, as text and again as structuredContent")
	flag.StringVar(&b.binary, "binary", "", "the mcpvigil to measure (default: built from this checkout)")
	flag.Parse()

	var err error
	if *role != "" {
		err = runRole(*role, *identity, flag.Args())
	} else {
		err = b.run(strings.FieldsFunc(*only, func(r rune) bool { return r == ',' }), names)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "benchmark:", err)
		os.Exit(1)
	}
}

type bench struct {
	ctx                       context.Context
	calls, rounds, proseBytes int
	binary, self, folder      string
	goRoot                    string // it holds the texts
	server                    *hop
	running                   []*hop
}

func (b *bench) run(only, known []string) (err error) {
	for _, name := range only {
		if name != "all" && !slices.Contains(known, name) {
			return fmt.Errorf("no part is named %q", name)
		}
	}
	if runtime.GOOS != "linux" {
		return errors.New("this needs Linux's /proc")
	}
	var stop context.CancelFunc
	b.ctx, stop = signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	if b.folder, err = os.MkdirTemp("", "mcpvigil-benchmark-"); err != nil {
		return err
	}
	defer os.RemoveAll(b.folder)
	if err := b.prepare(); err != nil {
		return err
	}
	fmt.Printf("%d cores, %s, small results with %d bytes of prose twice\n", runtime.NumCPU(), runtime.Version(), b.proseBytes)
	for _, p := range parts {
		if (len(only) == 0 && p.usual) || slices.Contains(only, p.name) || slices.Contains(only, "all") {
			if err := b.runPart(p); err != nil {
				return fmt.Errorf("%s: %w", p.name, err)
			}
		}
	}
	return nil
}

func (b *bench) prepare() (err error) {
	if b.self, err = os.Executable(); err != nil {
		return err
	}
	if b.goRoot, err = goRoot(); err != nil || b.binary != "" {
		return err
	}
	b.binary = filepath.Join(b.folder, "mcpvigil")
	build := exec.Command("go", "build", "-o", b.binary, "github.com/mcpvigil/mcpvigil/cmd/mcpvigil")
	build.Env, build.Stderr = append(os.Environ(), "CGO_ENABLED=0"), os.Stderr
	return build.Run()
}

func goRoot() (string, error) {
	root, err := exec.Command("go", "env", "GOROOT").Output()
	if err != nil {
		return "", fmt.Errorf("go env: %w", err)
	}
	return strings.TrimSpace(string(root)), nil
}

func (b *bench) runPart(p part) (err error) {
	defer func() {
		for _, h := range slices.Backward(b.running) {
			h.stop()
		}
		b.running = nil
	}()
	if b.server, err = b.startRole("server", "server", b.goRoot); err != nil {
		return err
	}
	return p.run(b)
}
