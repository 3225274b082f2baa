package sequence

import (
	"slices"
	"strings"

	"github.com/mcpvigil/mcpvigil/active/internal/probe"
	"github.com/mcpvigil/mcpvigil/internal/mcp/intent"
)

// Effect is what a call does to the object that it names.
type Effect int

// The effects, in the order in which they are tried on an object.
const (
	Reads Effect = iota
	Changes
	// Ends may leave the object unusable, as cancelling does.
	Ends
	Deletes
)

const (
	creating     = "create add new insert save store put write post register upload make submit append remember record schedule start open book place define draft"
	updating     = "set update rename edit modify configure upsert select use"
	deleting     = "delete remove forget drop destroy erase del rm unregister"
	otherVerbs   = "get read list show fetch view find search describe retrieve load lookup export render run execute cancel close archive complete my all a the"
	prepositions = "to from for in into by of on with"
)

// EffectOf judges a subject by its hints and its words.
func EffectOf(subject *probe.Subject) Effect {
	byName := intent.Of(subject.Name, "").Suspected
	switch suspected := subject.Intent.Suspected; {
	case !subject.MayWrite:
		return Reads
	case hasWord(subject.Name, deleting):
		return Deletes
	case byName.Any(intent.Destroys), subject.Intent.Stated.Any(intent.Destroys):
		return Ends
	case suspected == intent.Reads && !subject.Definition.Get("annotations").Get("destructiveHint").True():
		return Reads
	}
	return Changes
}

func hasWord(name, words string) bool {
	known := strings.Fields(words)
	return slices.ContainsFunc(intent.Words(name), func(word string) bool { return slices.Contains(known, word) })
}

func singular(word string) string {
	if stem, plural := strings.CutSuffix(word, "ies"); plural {
		return stem + "y"
	}
	return strings.TrimSuffix(word, "s")
}

// spelling makes "entityNames" and "entity_name" alike.
func spelling(name string) string {
	words := intent.Words(name)
	for i, word := range words {
		words[i] = singular(word)
	}
	return strings.Join(words, " ")
}

// nouns returns what a tool acts on: "item" for add_item_to_cart.
func nouns(tool string) (found []string) {
	const verbs = creating + " " + updating + " " + deleting + " " + otherVerbs
	words := intent.Words(tool)
	for _, word := range words {
		if hasWord(word, prepositions) && len(found) > 0 {
			break
		}
		if !hasWord(word, verbs) {
			found = append(found, singular(word))
		}
	}
	// In create_post and delete_record, the noun could be a verb.
	if len(found) == 0 && len(words) > 1 {
		return []string{singular(words[len(words)-1])}
	}
	return found
}

// Related reports whether two tools' names have a noun in common.
func Related(a, b string) bool {
	theirs := strings.Fields(spelling(b))
	return slices.ContainsFunc(nouns(a), func(noun string) bool { return slices.Contains(theirs, noun) })
}
