package source

import (
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/mcpvigil/mcpvigil/internal/base/text"
	"github.com/mcpvigil/mcpvigil/internal/judge/finding"
	"github.com/mcpvigil/mcpvigil/internal/judge/poison"
	"github.com/mcpvigil/mcpvigil/internal/judge/redact"
	"github.com/mcpvigil/mcpvigil/internal/mcp/intent"
	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
	"github.com/mcpvigil/mcpvigil/record"
)

// definition is a tool as a listing would give it.
func (t tool) definition() wire.Value {
	raw, _ := json.Marshal(struct { // Strings and booleans always encode.
		Name        string          `json:"name"`
		Description string          `json:"description"`
		InputSchema json.RawMessage `json:"inputSchema"`
		Annotations map[string]bool `json:"annotations,omitempty"`
	}{t.name, t.description, json.RawMessage(`{"type":"object"}`), t.hints})
	definition, _ := wire.Parse(raw)
	return definition
}

// definedTools notes it if there are none. That says nothing of the server.
func (p *pass) definedTools() []tool {
	if len(p.tools()) == 0 {
		p.notReached("no tool definition was recognised; a scan of the running server judges its tools")
	}
	return p.tools()
}

func checkPoisonedDescriptions(p *pass) {
	redactor := redact.New(nil) // the report shows no hashes
	// Text that is made to be costly takes a thousand times longer than prose.
	deadline := time.Now().Add(time.Minute)
	for _, t := range p.definedTools() {
		if p.ctx.Err() != nil || time.Now().After(deadline) {
			p.partial = "there was no time to read every tool description"
			p.notReached(p.partial)
			return
		}
		found, incomplete := poison.Finding(finding.Collector{}, redactor, record.KindTool, t.name, t.definition())
		if incomplete {
			p.notReached("a tool description was too long to read")
		}
		if found == nil {
			continue
		}
		// A docstring is longer than most descriptions, and agents may never see all of it.
		if found.Confidence == record.ConfidencePossible {
			found.Severity = record.SeverityLow
		}
		p.report(problem{
			file: t.file, at: t.at, key: t.name, severity: found.Severity, confidence: found.Confidence,
			message: t.name + ": " + found.Message, evidence: found.Evidence,
		})
	}
}

func checkContradictedHints(p *pass) {
	for _, t := range p.definedTools() {
		if hint, clue := intent.OfTool(t.definition()).Contradiction(); hint != "" && (clue.In == "name" || clue.Effect != intent.Sends) {
			found := problem{file: t.file, at: t.at, key: t.name, message: fmt.Sprintf("%s: its %s is contradicted, as %s", t.name, hint, clue)}
			// A description mentions other tools too, and one may disagree on what is destructive.
			if clue.In != "name" || hint != "readOnlyHint" {
				found.severity, found.confidence = record.SeverityLow, record.ConfidencePossible
			}
			p.report(found)
		}
	}
}

func toolsByFile(tools []tool) (groups [][]tool) {
	for _, t := range tools {
		if last := len(groups) - 1; last >= 0 && groups[last][0].file == t.file {
			groups[last] = append(groups[last], t)
		} else {
			groups = append(groups, []tool{t})
		}
	}
	return groups
}

func checkMissingAnnotations(p *pass) {
	bare := slices.DeleteFunc(slices.Clone(p.definedTools()), func(t tool) bool { return t.annotated })
	for _, group := range toolsByFile(bare) {
		var names []string
		for _, t := range group {
			names = append(names, t.name)
		}
		p.report(problem{
			file: group[0].file, at: group[0].at, confidence: record.ConfidencePossible,
			message: fmt.Sprintf("%s defined without annotations: %s", text.Count(len(names), "tool"), text.List(names, 8)),
		})
	}
}

func checkOversizedFiles(p *pass) {
	const manyLines, manyTools = 1000, 10
	report := func(f *file, count, limit int, noun string) {
		if count <= limit {
			return
		}
		found := problem{file: f, key: noun, confidence: record.ConfidenceConfirmed, evidence: text.Count(count, noun)}
		if found.message = fmt.Sprintf("%s holds %s, more than %d", f.path, found.evidence, limit); count > 2*limit {
			found.severity = record.SeverityLow
		}
		p.report(found)
	}
	for _, f := range p.code {
		if len(f.libraries) == 0 { // A bundle is meant to be one file.
			report(f, len(f.lines), manyLines, "line")
		}
	}
	for _, group := range toolsByFile(p.tools()) {
		if len(group[0].file.libraries) == 0 {
			report(group[0].file, len(group), manyTools, "tool")
		}
	}
}
