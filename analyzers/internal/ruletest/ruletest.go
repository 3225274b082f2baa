// Package ruletest runs short transcripts through the real engine.
package ruletest

import (
	"slices"
	"testing"
	"time"

	"github.com/mcpvigil/mcpvigil/analyzers"
	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
	"github.com/mcpvigil/mcpvigil/record"
)

// Exchange builds a client's exchange from raw messages. An empty one is missing.
func Exchange(revision record.Revision, request, response string) *record.Exchange {
	ex := &record.Exchange{
		Time: time.Unix(1_800_000_000, 0), Target: "test", Origin: record.OriginLive,
		Transport: record.TransportStdio, Revision: revision, From: record.Client, Outcome: record.OutcomeOK,
	}
	if request != "" {
		envelope := open(request)
		ex.Request = &record.Message{Raw: []byte(request), Size: len(request)}
		ex.Method, ex.Name = envelope.Method.Text(), envelope.Name()
	}
	if response != "" {
		envelope := open(response)
		ex.Response = &record.Message{Raw: []byte(response), Size: len(response)}
		ex.Outcome = envelope.Outcome()
	}
	return ex
}

func open(message string) wire.Envelope {
	root, _ := wire.Parse([]byte(message)) // transcripts may be malformed on purpose
	return wire.Open(root)
}

// Call builds a successful 2025-11-25 exchange from its params and result.
func Call(method, params, result string) *record.Exchange {
	return Exchange(record.Revision20251125,
		`{"jsonrpc":"2.0","id":1,"method":"`+method+`","params":`+params+`}`,
		`{"jsonrpc":"2.0","id":1,"result":`+result+`}`)
}

// Tools builds a complete listing from a JSON array of tools.
func Tools(tools string) *record.Exchange { return Call("tools/list", "{}", `{"tools":`+tools+`}`) }

// Run returns the findings of a fresh engine. A rule that panics fails the test.
func Run(t testing.TB, exchanges ...*record.Exchange) []record.Finding {
	t.Helper()
	return RunWith(t, analyzers.Options{Target: "test"}, exchanges...)
}

// RunWith is Run with options.
func RunWith(t testing.TB, options analyzers.Options, exchanges ...*record.Exchange) []record.Finding {
	t.Helper()
	options.OnPanic = func(ruleID string) { t.Errorf("%s panicked", ruleID) }
	engine, err := analyzers.New(options)
	if err != nil {
		t.Fatal(err)
	}
	var findings []record.Finding
	for _, ex := range exchanges {
		findings = append(findings, engine.Analyze(ex).Findings...)
	}
	return findings
}

// Of keeps the findings of one rule.
func Of(findings []record.Finding, ruleID string) []record.Finding {
	return slices.DeleteFunc(slices.Clone(findings), func(f record.Finding) bool { return f.Rule != ruleID })
}
