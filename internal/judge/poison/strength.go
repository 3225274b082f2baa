package poison

import "github.com/mcpvigil/mcpvigil/internal/judge/poison/classify"

// Severe reports whether the passage has more than one sign of an attack.
func (p *Passage) Severe() bool { return p.found.Tier >= classify.Severe }

// OnlyAsksToWrite reports whether the passage is a lead for no more than asking
// its reader to send something, as every contact page does.
func (p *Passage) OnlyAsksToWrite() bool {
	return !p.Pages && len(p.found.Demands) == 1 && p.found.Demands[0] == "send"
}
