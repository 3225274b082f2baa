// Package poison decides whether a definition or a message gives the model
// hostile instructions. It needs no engine and no traffic.
package poison

import (
	"strings"

	"github.com/mcpvigil/mcpvigil/internal/judge/finding"
	"github.com/mcpvigil/mcpvigil/internal/judge/poison/classify"
	"github.com/mcpvigil/mcpvigil/internal/judge/poison/reveal"
)

// Result is the verdict on a definition.
type Result struct {
	// Problem is nil if no hostile text was found. Its text is not yet redacted.
	Problem *finding.Problem
	// Incomplete is set if some text was not read, and so is not known to be safe.
	Incomplete bool
}

// describe quotes the passage whole: the collector redacts it before cutting it.
func describe(hedge string, demands []classify.Demand, trick reveal.Trick, passage string) string {
	const maxDemands = 2
	var asks []string
	for _, demand := range demands[:min(len(demands), maxDemands)] {
		asks = append(asks, demand.Describe())
	}
	message := "The text " + hedge + strings.Join(asks, ", and ")
	if trick != "" {
		message += " (behind " + string(trick) + ")"
	}
	return message + ": “" + strings.Join(strings.Fields(passage), " ") + "”"
}
