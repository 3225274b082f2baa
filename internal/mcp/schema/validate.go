package schema

import (
	"bytes"
	"cmp"
	"math"
	"slices"
	"unicode/utf8"

	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
)

// answer is three-valued, so that a doubt in one place hides no certain
// failure in another. "And" is min and "or" is max.
type answer int8

const (
	no answer = iota - 1
	unsure
	yes
)

func answerOf(holds bool) answer {
	if holds {
		return yes
	}
	return no
}

// validator checks the common keywords on the value as it was parsed.
type validator struct {
	budget, depth int
	redacted      bool // the value holds a placeholder somewhere
	guessed       bool // a pattern could not be evaluated
}

func (w *validator) check(n *node, v wire.Value) answer {
	if n == nil {
		return yes
	}
	if w.budget--; w.budget < 0 || w.depth > maxWalkDepth {
		w.budget = -1
		return unsure
	}
	if n.never {
		return no
	}
	if w.hidden(v) {
		return unsure // not even its type is known, since a redacted number becomes a string
	}
	if len(n.kinds) > 0 && !slices.Contains(n.kinds, v.Kind()) {
		return no
	}
	result := yes
	if n.libraryOnly {
		result = unsure
	}
	for i := range n.choices {
		result = min(result, w.among(&n.choices[i], v))
	}
	w.depth++
	if result != no {
		result = min(result, w.byKind(n, v))
	}
	if result != no && n.expansion > 1 {
		result = min(result, w.combined(n, v))
	}
	w.depth--
	return result
}

func (w *validator) hidden(v wire.Value) bool {
	if !w.redacted || v.Kind() != wire.String {
		return false
	}
	w.budget -= len(v.Raw()) / 64
	return wire.HasPlaceholder(v.Raw())
}

func (w *validator) text(v wire.Value) []byte {
	w.budget -= len(v.Raw()) / 16
	return v.Bytes()
}

func (w *validator) byKind(n *node, v wire.Value) answer {
	switch v.Kind() {
	case wire.Object:
		return w.object(n, v)
	case wire.Array:
		return w.array(n, v)
	case wire.String:
		return w.string(n, v)
	case wire.Number:
		w.budget -= len(v.Raw()) / 16
		return number(n, v)
	default:
		return yes
	}
}

func (w *validator) combined(n *node, v wire.Value) answer {
	result := yes
	for _, sub := range n.allOf {
		if result = min(result, w.check(sub, v)); result == no {
			return no
		}
	}
	if len(n.anyOf) > 0 {
		best := no
		for _, sub := range n.anyOf {
			if best = max(best, w.check(sub, v)); best == yes {
				break
			}
		}
		result = min(result, best)
	}
	if len(n.oneOf) > 0 {
		result = min(result, w.exactlyOne(n.oneOf, v))
	}
	if n.not != nil {
		result = min(result, -w.check(n.not, v))
	}
	if n.condition == nil {
		return result
	}
	switch w.check(n.condition, v) {
	case yes:
		return min(result, w.check(n.then, v))
	case no:
		return min(result, w.check(n.orElse, v))
	default:
		return min(result, unsure)
	}
}

func (w *validator) exactlyOne(branches []*node, v wire.Value) answer {
	matches, doubts := 0, 0
	for _, sub := range branches {
		switch w.check(sub, v) {
		case yes:
			matches++
		case unsure:
			doubts++
		default:
		}
	}
	if doubts > 0 && matches <= 1 {
		return unsure
	}
	return answerOf(matches == 1)
}

func (w *validator) object(n *node, v wire.Value) answer {
	result, count, hiddenName := yes, 0, false
	for name, member := range v.Members() {
		count++
		if w.budget--; w.hidden(name) {
			result, hiddenName = unsure, true
		} else if result = min(result, w.member(n, name, member)); result == no {
			return no
		}
	}
	for _, name := range n.required {
		if w.budget -= 1 + count/8; w.budget < 0 {
			return unsure
		}
		if !hiddenName && !v.Get(name).Exists() {
			return no
		}
	}
	return min(result, answerOf(n.members.holds(count)))
}

func (w *validator) member(n *node, name, value wire.Value) answer {
	text := w.text(name)
	property, declared := n.properties[string(text)]
	result := min(w.check(n.names, name), w.check(property, value))
	for _, candidate := range n.patternProperties {
		switch w.match(candidate.pattern, text) {
		case yes:
			result, declared = min(result, w.check(candidate.schema, value)), true
		case unsure:
			result, declared = min(result, unsure), true
		default:
		}
	}
	if declared {
		return result
	}
	return min(result, w.check(n.additional, value))
}

func (w *validator) array(n *node, v wire.Value) answer {
	if n.items == nil && n.prefix == nil && !n.length.limited() {
		return yes
	}
	result, count := yes, 0
	for item := range v.Items() {
		sub := n.items
		if count < len(n.prefix) {
			sub = n.prefix[count]
		}
		count++
		w.budget--
		if result = min(result, w.check(sub, item)); result == no {
			return no
		}
	}
	return min(result, answerOf(n.length.holds(count)))
}

func (w *validator) string(n *node, v wire.Value) answer {
	if n.pattern == nil && !n.characters.limited() {
		return yes
	}
	text := w.text(v)
	if n.characters.limited() && !n.characters.holds(utf8.RuneCount(text)) {
		return no
	}
	if n.pattern == nil {
		return yes
	}
	return w.match(n.pattern, text)
}

func (w *validator) match(p *pattern, text []byte) answer {
	if w.budget -= p.cost(len(text)); w.budget < 0 {
		return unsure
	}
	result := p.match(text)
	w.guessed = w.guessed || result == unsure
	return result
}

func (w *validator) among(c *choices, v wire.Value) answer {
	switch kind := v.Kind(); {
	case kind == wire.String:
		return answerOf(c.strings[string(w.text(v))])
	case kind == wire.Object || kind == wire.Array:
		return min(unsure, answerOf(c.others))
	case c.literals[string(v.Raw())]:
		return yes
	case kind == wire.Number && (c.others || !plainInteger(v.Raw())):
		return unsure // one number has many spellings
	}
	return no
}

// exactDigits is how many digits a float64 always tells apart.
const exactDigits = 15

func plainInteger(number []byte) bool {
	return !bytes.ContainsAny(number, ".eE") && string(number) != "-0"
}

// number is sure only where rounding cannot have changed the answer.
func number(n *node, v wire.Value) answer {
	raw := v.Raw()
	mustBeWhole := n.whole && !plainInteger(raw)
	if !mustBeWhole && len(n.bounds) == 0 {
		return yes
	}
	value, finite := v.Float()
	if !finite {
		return unsure
	}
	result := yes
	exact := len(raw) <= exactDigits && !bytes.ContainsAny(raw, "eE")
	if mustBeWhole && value != math.Trunc(value) {
		return no
	} else if mustBeWhole && !exact {
		result = unsure
	}
	for _, b := range n.bounds {
		switch side := cmp.Compare(value, b.limit); {
		case side != 0:
			result = min(result, answerOf(side == b.side))
		case exact && b.exact:
			result = min(result, answerOf(b.inclusive))
		default:
			result = min(result, unsure)
		}
	}
	return result
}
