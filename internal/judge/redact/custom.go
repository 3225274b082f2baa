package redact

import (
	"bytes"
	"fmt"
	"regexp"
	"sync"

	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
)

// NewWithPatterns is New for a Redactor that also removes what the regular
// expressions match, or their first group if they have one.
func NewWithPatterns(key []byte, patterns []string) (*Redactor, error) {
	r := New(key)
	if len(patterns) == 0 {
		return r, nil
	}
	compiled := make([]*regexp.Regexp, len(patterns))
	for i, pattern := range patterns {
		var err error
		if compiled[i], err = regexp.Compile(pattern); err != nil {
			return nil, fmt.Errorf("pattern %d to redact: %w", i+1, err)
		}
	}
	// A scanner remembers what held nothing, which depends on the patterns.
	r.scanners = &sync.Pool{New: func() any { return &scanner{patterns: compiled} }}
	return r, nil
}

// customPatterns is outside the budget, as Go's regular expressions take linear time.
func (s *scanner) customPatterns(text []byte) {
	for _, pattern := range s.patterns {
		for _, groups := range pattern.FindAllSubmatchIndex(text, maxHits+1-min(maxHits, len(s.hits))) {
			if len(groups) > 2 && groups[2] >= 0 {
				groups = groups[2:]
			}
			if match := (span{groups[0], groups[1]}); match.end > match.start && !touchesPlaceholder(text, match) {
				s.hits = append(s.hits, newHit(kindCustom, match.of(text), match.start, match.end))
			}
		}
	}
}

// touchesPlaceholder reports whether a match lies within a placeholder, which must not be redacted again.
func touchesPlaceholder(text []byte, match span) bool {
	from := max(0, match.start-maxPlaceholder)
	at := bytes.LastIndex(text[from:min(len(text), match.start+len(wire.PlaceholderPrefix))], []byte(wire.PlaceholderPrefix))
	if at < 0 {
		return false
	}
	hit, ok := placeholderAt(text, from+at)
	return ok && match.end <= hit.end
}
