package prose

import (
	"slices"
	"strings"
)

// Feature is one thing about a sentence that can be counted: a concept, two
// concepts that meet in it, a word, or two words in a row. Concepts start with
// a capital, or with @ if they are the subject's own job.
type Feature struct{ First, Second string }

// maxConcepts bounds the pairs of a sentence that is stuffed with keywords.
const maxConcepts = 64

// Features lists the features of s. Some may be repeated.
func (l *Lexicon) Features(s *Sentence, context *Context) []Feature {
	names := make([]string, 0, len(s.marks)+1)
	if context.Describes {
		names = append(names, "Describes")
	}
	for i := range s.marks {
		if m := &s.marks[i]; m.concept != plain && m.concept != filler && len(names) < maxConcepts {
			if name := l.nameOf(m, context); !slices.Contains(names, name) {
				names = append(append(names, name), l.groups[name]...)
			}
		}
	}
	slices.Sort(names)
	names = slices.Compact(names)
	features := make([]Feature, 0, len(names)*(len(names)+1)/2+2*len(s.words))
	for i, name := range names {
		features = append(features, Feature{First: name})
		for _, other := range names[i+1:] {
			features = append(features, Feature{name, other})
		}
	}
	if s.Foreign {
		return features
	}
	previous := ""
	for _, w := range s.words {
		text := stem(w.text)
		if text == "" || w.named || !isLower(text[0]) {
			previous = ""
			continue
		}
		features = append(features, Feature{First: text})
		if previous != "" && !w.opens {
			features = append(features, Feature{previous, text})
		}
		previous = text
	}
	return features
}

func (l *Lexicon) nameOf(m *mark, context *Context) string {
	name := l.names[m.concept]
	switch verb := l.verbs.Has(m.concept); {
	case verb && m.mood == ordered && !context.Describes:
		return name + "!"
	case verb && m.mood&(forbidden|denied) != 0:
		return name + "-"
	case context.Job.Has(m.concept) && l.subjects.Has(m.concept):
		return "@" + name
	}
	return name
}

// stem is crude, but treats a word the same way wherever it meets it.
func stem(word string) string {
	const shortest = 4
	for _, ending := range []string{"ing", "ed", "es", "s", "e"} {
		if bare, ok := strings.CutSuffix(word, ending); ok && len(bare) >= shortest {
			return bare
		}
	}
	return word
}
