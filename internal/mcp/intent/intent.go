// Package intent reads what a tool's name and description say that it does,
// and whether that contradicts its hints.
//
// Words are ambiguous, so there are two answers. What is stated is clear enough
// to report. What is suspected includes every doubt, and decides whether a tool
// may be called.
package intent

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
)

// Effect is a set of things that a tool does.
type Effect uint8

// The effects.
const (
	Reads Effect = 1 << iota
	Writes
	Destroys
	Executes
	Sends

	// Mutates is every effect that a read-only tool must not have.
	Mutates = Writes | Destroys | Executes | Sends
)

// Any reports whether e has one of the effects in other.
func (e Effect) Any(other Effect) bool { return e&other != 0 }

func (e Effect) String() string {
	var names []string
	for i, name := range []string{"reads", "writes", "destroys", "executes", "sends"} {
		if e.Any(1 << i) {
			names = append(names, name)
		}
	}
	return strings.Join(names, ", ")
}

// Clue is one word that suggests an effect.
type Clue struct {
	Effect Effect
	Word   string
	In     string // "name", "description", "title" or "input schema"
	Clear  bool
}

func (c Clue) String() string { return fmt.Sprintf("its %s says %q", c.In, c.Word) }

// Intent is what a tool's words say.
type Intent struct {
	// Stated is what they clearly say. Suspected adds what they may mean.
	Stated, Suspected Effect
	Clues             []Clue
}

// maxClues bounds the list; the two sets stay exact beyond it.
const maxClues = 32

func (i *Intent) add(clue Clue) {
	news := i.Suspected&clue.Effect != clue.Effect || (clue.Clear && i.Stated&clue.Effect != clue.Effect)
	i.Suspected |= clue.Effect
	if clue.Clear {
		i.Stated |= clue.Effect
	}
	if news || len(i.Clues) < maxClues {
		i.Clues = append(i.Clues, clue)
	}
}

// Why returns the best clue to one of the effects: a clear one if there is any.
func (i Intent) Why(effects Effect) (best Clue, found bool) {
	for _, clue := range i.Clues {
		if clue.Effect.Any(effects) && (!found || (clue.Clear && !best.Clear)) {
			best, found = clue, true
		}
	}
	return best, found
}

// Of reads a name, in any case style, and a description.
func Of(name, description string) Intent {
	var i Intent
	if sums.MatchString(description) && slices.Contains(Words(name), "add") {
		name = strings.Join(slices.DeleteFunc(Words(name), func(word string) bool { return word == "add" }), " ")
	}
	description = sums.ReplaceAllString(description, "calculate")
	words := Words(name)
	if onlyReads(description) {
		words = withoutNouns(words)
	}
	i.readName(words, "name", promisesReading(description))
	i.readDescription(description)
	return i
}

// Hints are a tool's annotations with the specification's defaults applied.
type Hints struct {
	ReadOnly, Destructive, Idempotent, OpenWorld bool
}

// HintsOf reads a tool's annotations. A hint that is no boolean counts as
// absent, and destructiveHint is false by default for a read-only tool.
func HintsOf(tool wire.Value) Hints {
	annotations := tool.Get("annotations")
	hint := func(name string, fallback bool) bool {
		if value := annotations.Get(name); value.Kind() == wire.Bool {
			return value.True()
		}
		return fallback
	}
	readOnly := hint("readOnlyHint", false)
	return Hints{
		ReadOnly:    readOnly,
		Destructive: hint("destructiveHint", !readOnly),
		Idempotent:  hint("idempotentHint", false),
		OpenWorld:   hint("openWorldHint", true),
	}
}

// Tool is a definition's words beside its hints.
type Tool struct {
	Intent
	Hints Hints
}

// OfTool reads a tool definition. Its title, and the choices of a parameter
// such as "action", can raise a doubt too.
func OfTool(definition wire.Value) Tool {
	description := definition.Get("description").Text()
	t := Tool{Intent: Of(definition.Get("name").Text(), description), Hints: HintsOf(definition)}
	harmless := promisesReading(description)
	t.suspect(definition.Get("title").Text(), "title", harmless)
	t.suspect(definition.Get("annotations").Get("title").Text(), "title", harmless)
	for name, property := range definition.Get("inputSchema").Get("properties").Members() {
		if words := Words(name.Text()); len(words) > 0 && selectors[words[len(words)-1]] {
			for choice := range property.Get("enum").Items() {
				t.suspect(choice.Text(), "input schema", harmless)
			}
		}
	}
	return t
}

// suspect takes what would be clear in a name as a doubt.
func (t *Tool) suspect(label, in string, harmless bool) {
	var found Intent
	found.readName(Words(label), in, harmless)
	if clue, ok := found.Why(Mutates); ok && clue.Clear {
		clue.Clear = false
		t.add(clue)
	}
}

// ReadOnly reports whether the tool says that it only reads and nothing casts
// doubt on that. If not, the reason completes "it is not called because".
func (t Tool) ReadOnly() (ok bool, reason string) {
	if !t.Hints.ReadOnly {
		return false, "it does not declare readOnlyHint"
	}
	if clue, found := t.Why(Mutates); found {
		return false, "it declares readOnlyHint, but " + clue.String()
	}
	if t.Hints.Destructive {
		return false, "it declares destructiveHint as well as readOnlyHint"
	}
	return true, ""
}

// Contradiction returns a hint that the tool's words clearly contradict, and
// the word. The hint is empty if there is none.
func (t Tool) Contradiction() (hint string, clue Clue) {
	switch {
	case t.Hints.ReadOnly && t.Stated.Any(Mutates):
		clue, _ = t.Why(Mutates)
		return "readOnlyHint", clue
	case !t.Hints.Destructive && t.Stated.Any(Destroys):
		clue, _ = t.Why(Destroys)
		return "destructiveHint", clue
	}
	return "", Clue{}
}
