// Package wiring holds what the product gives an analyzers.Engine and an embedder does not.
package wiring

import (
	"github.com/mcpvigil/mcpvigil/configs"
	"github.com/mcpvigil/mcpvigil/internal/judge/baseline"
)

// Engine is the private.Field of analyzers.Options.
type Engine struct {
	// Tracker is the one that the process's gate uses too. It takes the place of BaselineFile, Learn and Drift.
	Tracker *baseline.Tracker
	// Content gives the targets' `content` settings by name, for flows between calls.
	Content map[string]configs.Content
	// Capture, if it is metadata, keeps addresses and commands out of an exchange's Fingerprints.
	Capture configs.Capture
}
