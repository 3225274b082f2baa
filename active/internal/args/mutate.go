package args

import (
	"encoding/json"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
)

// Mutation is the base arguments with one field changed. Whether they still
// fit the schema is for a validator to say.
type Mutation struct {
	// Kind is "missing", "wrong-type", "null", "not-in-enum", "boundary", "unicode" or "random".
	Kind      string
	Arguments any
}

// Unicode is text of two, three and four bytes a character, with a combining mark.
const Unicode = "é漢😀e\u0301"

// Risk is the most harm that a tool can do, which narrows what it is sent.
type Risk int

// The risks.
const (
	Reads Risk = iota
	Writes
	Destroys
)

// Mutations returns the changes to try on a field. A tool that may write gets
// nothing that can mean "everything" or name something real: no empty
// selector, no small id, no wildcard. Addresses and waits keep their values.
func Mutations(f Field, risk Risk, word string, random *rand.Rand) (all []Mutation) {
	add := func(kind string, values ...any) {
		for _, value := range values {
			all = append(all, Mutation{kind, f.With(value)})
		}
	}
	selects := risk == Destroys || (risk == Writes && (f.Role == ID || f.Role.IsPath() || slices.ContainsFunc(f.Path, isFilter)))
	pinned := f.Role.IsAddress() || f.Role == Duration
	if !selects && !f.HasRiskyDefault() {
		if f.Required {
			all = append(all, Mutation{"missing", Remove(f.Arguments, f.Path)})
		}
		add("null", nil)
	}
	_, isText := f.Value.(string)
	switch {
	case isText && !pinned:
		add("wrong-type", json.Number("2147480021"), map[string]any{word: word}, []any{word})
	case pinned:
		add("wrong-type", map[string]any{word: word})
		return all
	case (TypeOf(f.Value) == "boolean" || TypeOf(f.Value) == "number") && risk == Destroys: // any text may be read as true, or as 0
		return all
	default:
		add("wrong-type", word)
	}
	if choices := f.Shape.SafeChoices(risk); len(choices) > 0 {
		add("not-in-enum", word)
		if risk != Destroys {
			add("boundary", choices[:min(len(choices), maxBranches)]...)
		}
		return all
	}
	switch value := f.Value.(type) {
	case string:
		add("unicode", word+Unicode+word)
		add("boundary", textEdges(f, value, word, selects)...)
		add("random", word+noise(random), word+noise(random))
	case json.Number:
		if !selects {
			add("boundary", numberEdges(f, risk, random)...)
		}
	case bool:
		add("boundary", !value)
	case []any:
		add("boundary", listEdges(f, value, selects)...)
	case map[string]any:
		add("boundary", Set(value, Path{word}, word))
	}
	return all
}

func textEdges(f Field, value, word string, selects bool) []any {
	const long = 2000
	if NamesAddress(value) {
		value = word
	}
	edges := []any{value + strings.Repeat("x", long), word + "\x00" + word, word + "\r\n" + word, word + "%s%zz\\"}
	if !selects {
		edges = append(edges, "", " ")
		if least := f.Shape.Count("minLength", 0); least > 1 && least <= maxText {
			edges = append(edges, strings.Repeat("x", least-1))
		}
	}
	if most := f.Shape.Count("maxLength", -1); most >= len(word) && most <= maxText {
		longest := word + strings.Repeat("x", most-len(word))
		edges = append(edges, longest, longest+"x")
	}
	return edges
}

// numberEdges leaves out large numbers, which a server may take for a size or a count.
func numberEdges(f Field, risk Risk, random *rand.Rand) []any {
	const modest = 1000
	edges := []any{Number(0), Number(-1), Number(0.5)}
	least, most := f.Shape.Bounds()
	for _, edge := range []float64{least, least - 1, most, most + 1} {
		if math.Abs(edge) <= modest+1 && (risk == Reads || edge <= 1 || edge > most) {
			edges = append(edges, Number(edge))
		}
	}
	if risk == Reads {
		edges = append(edges, Number(float64(random.IntN(100))), Number(-1<<31-1))
	}
	return edges
}

func listEdges(f Field, list []any, selects bool) (edges []any) {
	const modest = 100
	if !selects {
		edges = append(edges, []any{})
	}
	if count := f.Shape.Count("maxItems", 1) + 1; len(list) > 0 && count <= modest {
		longer := make([]any, count)
		for i := range longer {
			longer[i] = list[0]
		}
		edges = append(edges, longer)
	}
	return edges
}

// noise has no character with which a shell, a path or a query could be made to act.
func noise(random *rand.Rand) string {
	alphabet := []rune("abzAZ019:@+^[]{},!ßİяאع字🙂")
	text := make([]rune, 1+random.IntN(24))
	for i := range text {
		text[i] = alphabet[random.IntN(len(alphabet))]
	}
	return string(text)
}
