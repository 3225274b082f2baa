// Package docs holds the pages of the manual that the daemon serves.
package docs

import _ "embed"

//go:embed guides/runbook.md
var runbook string

// Runbook returns the runbook, in Markdown.
func Runbook() string { return runbook }
