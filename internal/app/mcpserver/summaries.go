package mcpserver

import (
	"encoding/json"
	"fmt"

	"github.com/mcpvigil/mcpvigil/active"
	"github.com/mcpvigil/mcpvigil/internal/app/rules"
	"github.com/mcpvigil/mcpvigil/internal/base/text"
	"github.com/mcpvigil/mcpvigil/internal/judge/baseline"
	"github.com/mcpvigil/mcpvigil/internal/judge/poison"
	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
	"github.com/mcpvigil/mcpvigil/record"
)

const maxFindings = 100

// finding leaves out the message and the evidence. They quote the server, and
// a poisoned passage must not reach the model by way of its own report.
type finding struct {
	ID          string          `json:"id"`
	Rule        string          `json:"rule"`
	Title       string          `json:"title"`
	Target      string          `json:"target"`
	Subject     string          `json:"subject"`
	Severity    record.Severity `json:"severity"`
	Waived      bool            `json:"waived,omitempty"`
	Remediation string          `json:"remediation"`
}

type findingsOutput struct {
	Findings []finding `json:"findings"`
	Total    int       `json:"total"`
}

func summarize(findings []record.Finding, total int) findingsOutput {
	out := findingsOutput{Findings: []finding{}, Total: total}
	for _, f := range findings[:min(len(findings), maxFindings)] {
		rule, _ := rules.Find(f.Rule) // a user's own rule has no title
		out.Findings = append(out.Findings, finding{f.ID, f.Rule, rule.Title, f.Target, clip(f.Subject, 128), f.Severity, f.Waiver != nil, f.Remediation})
	}
	return out
}

func clip(line string, length int) string { return fmt.Sprintf("%.*s", length, text.Line(line)) }

type offer struct {
	Kind        record.Kind `json:"kind"`
	Name        string      `json:"name"`
	Description string      `json:"description"`
}

type discoverOutput struct {
	Revision   record.Revision `json:"revision"`
	Offers     []offer         `json:"offers"`
	Incomplete bool            `json:"incomplete,omitempty"`
}

// summarizeListing lists a surface, without the descriptions of poisoned definitions.
func summarizeListing(surface *active.Surface) (discoverOutput, error) {
	encoded, err := json.Marshal(surface)
	if err != nil {
		return discoverOutput{}, err
	}
	root, err := wire.Parse(encoded)
	out := discoverOutput{Revision: surface.Server.Revision, Offers: []offer{}, Incomplete: len(surface.Incomplete) > 0}
	for _, section := range baseline.Sections {
		if section.Kind == record.KindServer {
			continue
		}
		for item := range root.Get(section.Member).Items() {
			name, description := item.Get(section.Name).Text(), item.Get("description").Text()
			if poison.Definition(section.Kind, name, item).Problem != nil {
				description = "(withheld: security/tool-poisoning)"
			}
			out.Offers = append(out.Offers, offer{section.Kind, clip(name, 128), clip(description, 300)})
		}
	}
	return out, err
}
