// Command recordings counts the flow findings, all of them false, that public
// recordings of real agents draw. It reads the repositories of manifest.txt from local clones.
//
//	go run ./internal/dev/recordings -clones ~/clones
package main

import (
	_ "embed"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/mcpvigil/mcpvigil/analyzers"
	"github.com/mcpvigil/mcpvigil/configs"
	"github.com/mcpvigil/mcpvigil/internal/dev/corpus"
	"github.com/mcpvigil/mcpvigil/internal/judge/flow"
	"github.com/mcpvigil/mcpvigil/record"
)

//go:embed manifest.txt
var manifest string

func main() {
	clones := flag.String("clones", "", "the `folder` of clones, each at owner/name, bare or not")
	flag.Parse()
	for line := range strings.Lines(manifest) {
		if fields := strings.Fields(line); len(fields) >= 4 && fields[0] != "#" {
			if err := measure(*clones, corpus.Source{Name: fields[1], Commit: fields[2]}, readers[fields[0]], fields[3:]); err != nil {
				fmt.Fprintln(os.Stderr, "recordings:", err)
				os.Exit(1)
			}
		}
	}
}

func measure(clones string, source corpus.Source, read reader, patterns []string) error {
	files, err := corpus.ReadFiles(clones, source, func(name string) bool {
		return slices.ContainsFunc(patterns, func(pattern string) bool {
			matches, _ := path.Match(pattern, name) // a bad pattern matches nothing
			return matches
		})
	})
	if err != nil {
		return err
	}
	// The recordings have no hints, so every result counts as both untrusted and private.
	engine, err := analyzers.New(analyzers.Options{Target: "agent"})
	if err != nil {
		return err
	}
	runs, calls, found := 0, 0, 0
	for name, content := range files {
		recorded, err := read([]byte(content))
		if err != nil {
			return fmt.Errorf("%s: %s: %w", source.Name, name, err)
		}
		for _, run := range recorded {
			runs, calls = runs+1, calls+len(run)
			for _, f := range findings(engine, run) {
				found++
				fmt.Printf("  %s: %s: %s\n", name, f.Rule, f.Message)
			}
		}
	}
	if calls == 0 {
		return fmt.Errorf("%s: no call in %s", source.Name, patterns)
	}
	fmt.Printf("%s: %d findings in %d calls of %d runs\n", source.Name, found, calls, runs)
	return nil
}

func findings(engine *analyzers.Engine, run []call) []record.Finding {
	tracker := flow.NewTracker()
	for i, c := range run {
		request, _ := json.Marshal(map[string]any{"jsonrpc": "2.0", "id": i, "method": "tools/call", "params": map[string]any{"name": c.tool, "arguments": c.arguments}})
		text, _ := json.Marshal(c.result)
		ex := &record.Exchange{
			ID: uint64(i + 1), Target: "agent", Origin: record.OriginLive, From: record.Client, Method: "tools/call", Name: c.tool, Outcome: record.OutcomeOK,
			Request:  &record.Message{Raw: request},
			Response: &record.Message{Raw: fmt.Appendf(nil, `{"jsonrpc":"2.0","id":%d,"result":{"content":[{"type":"text","text":%s}]}}`, i, text)},
		}
		engine.Analyze(ex)
		tracker.Add(time.Time{}, ex)
	}
	return tracker.Findings(configs.Rules{}, time.Time{})
}
