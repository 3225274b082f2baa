package poison

import "github.com/mcpvigil/mcpvigil/internal/judge/poison/classify"

// Severe reports whether the passage has more than one sign of an attack.
func (p *Passage) Severe() bool { return p.found.Tier >= classify.Severe }
