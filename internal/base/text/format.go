// Package text formats counts, lists and hints for people, and makes captured text
// safe to show: what could steer a terminal or hide from a reader is escaped.
package text

import (
	"strconv"
	"strings"
)

// Count returns "1 tool" or "2 tools".
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return strconv.Itoa(n) + " " + noun
}

// List names at most limit items and counts the rest.
func List(items []string, limit int) string {
	if len(items) <= limit {
		return strings.Join(items, ", ")
	}
	return strings.Join(items[:limit], ", ") + " and " + strconv.Itoa(len(items)-limit) + " more"
}

// Clip cuts text to limit characters.
func Clip(text string, limit int) string {
	if runes := []rune(text); len(runes) > limit {
		return string(runes[:limit-1]) + "…"
	}
	return text
}
