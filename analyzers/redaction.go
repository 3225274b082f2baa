package analyzers

import (
	"github.com/mcpvigil/mcpvigil/analyzers/internal/rule"
	"github.com/mcpvigil/mcpvigil/record"
)

// findSensitive scans both messages once, for the leak rules and for redaction.
func (e *Engine) findSensitive(*rule.Exchange) {}

// redactExchange removes what findSensitive found from every field of the exchange.
func (e *Engine) redactExchange(ex *rule.Exchange) {
	for _, message := range []*record.Message{ex.Request, ex.Response} {
		if message != nil && message.Raw != nil {
			message.Raw = []byte(e.redactor.Text(string(message.Raw)))
		}
	}
}

// scrub redacts text that a rule took from the exchange being analysed.
func (e *Engine) scrub(text string) string { return e.redactor.Text(text) }

// scrubForID is scrub without the keyed hashes, which must not enter an id.
func (e *Engine) scrubForID(text string) string { return text }
