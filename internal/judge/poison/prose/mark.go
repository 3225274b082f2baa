package prose

import (
	"iter"
	"slices"
	"strings"
	"unicode/utf8"
)

// mark is a concept at words[first:end].
type mark struct {
	concept    Concept
	first, end int
	form       form
	language   int
	mood       mood
}

// mood is what a sentence does with a verb.
type mood uint8

const (
	stated mood = 1 << iota
	ordered
	forbidden
	denied
)

const minStem = 2

// clitics are the Arabic words that are written as part of the next one.
var clitics = []string{"وال", "بال", "ال", "لل", "و", "ب", "ف", "ل"}

func (l *Lexicon) markPhrases(s *Sentence) {
	var votes [maxLanguages]int // how many words each language knows
	s.marks = slices.Grow(s.marks, len(s.words)+4)
	for i := 0; i < len(s.words); i++ {
		from := len(s.marks)
		w := &s.words[i]
		l.markWord(s, i, w.text, w.entry)
		if isArabic(w.text) {
			for _, clitic := range clitics {
				if bare, ok := strings.CutPrefix(w.text, clitic); ok {
					l.markWord(s, i, bare, l.entry(bare))
				}
			}
		}
		if w.entry.english {
			votes[0]++
		} else {
			vote(&votes, s.marks[from:])
		}
		i = s.keepPlain(from, i+1) - 1
	}
	// One language is chosen, since "no" forbids in Spanish and means "in the" in
	// Portuguese. English terms turn up in all of them.
	most := slices.Max(votes[1:])
	s.Foreign = outvotes(most, votes[0])
	s.marks = slices.DeleteFunc(s.marks, func(m mark) bool { return m.language != 0 && (!s.Foreign || votes[m.language] < most) })
}

func outvotes(foreign, english int) bool { return foreign >= 2 && 2*foreign > english }

func vote(votes *[maxLanguages]int, marks []mark) {
	var voted [maxLanguages]bool
	for _, m := range marks {
		if m.language != 0 && !voted[m.language] {
			voted[m.language] = true
			votes[m.language]++
		}
	}
}

func (l *Lexicon) markWord(s *Sentence, i int, text string, known *entry) {
	s.markAll(i, known.phrases)
	if known.english {
		return
	}
	for phrases := range l.stemsOf(text) {
		s.markAll(i, phrases)
	}
}

// stemsOf yields the phrases that begin with each stem of a word.
func (l *Lexicon) stemsOf(word string) iter.Seq[[]filed] {
	return func(yield func([]filed) bool) {
		for n := minStem; n <= min(len(word), 2*maxWord); n++ {
			if n < len(word) && !utf8.RuneStart(word[n]) {
				continue
			}
			if phrases, goesOn := l.byStem[word[:n]]; !goesOn || len(phrases) > 0 && !yield(phrases) {
				return
			}
		}
	}
}

func (s *Sentence) markAll(i int, phrases []filed) {
	var next byte
	if i+1 < len(s.words) && s.words[i+1].text != "" {
		next = s.words[i+1].text[0]
	}
	for _, p := range phrases {
		if (p.next == 0 || p.next == next) && p.continues(s.words[i+1:]) {
			s.marks = append(s.marks, mark{concept: p.concept, first: i, end: i + len(p.words), form: p.form, language: p.language})
		}
	}
}

func (p *phrase) continues(rest []word) bool {
	if len(rest) < len(p.words)-1 {
		return false
	}
	for i, want := range p.words[1:] {
		if got := rest[i].text; got != want && (!p.stems[i+1] || !strings.HasPrefix(got, want)) {
			return false
		}
	}
	return true
}

// keepPlain lets a phrase such as "page token" hide the words within it, and
// returns the next word to look at.
func (s *Sentence) keepPlain(from, next int) int {
	end := 0
	for _, m := range s.marks[from:] {
		if m.concept == plain {
			end = max(end, m.end)
		}
	}
	kept := slices.DeleteFunc(s.marks[from:], func(m mark) bool { return m.end < end })
	s.marks = s.marks[:from+len(kept)]
	return max(next, end)
}

func (s *Sentence) markShapes(body string, spans []span) {
	for _, sp := range spans {
		first := slices.IndexFunc(s.words, func(w word) bool { return w.end > sp.start })
		if first < 0 {
			first = len(s.words)
		}
		if sp.shape.concept == address && s.within(spans, sp, mailbox) {
			continue
		}
		s.marks = append(s.marks, mark{concept: sp.shape.concept, first: first, end: first + 1})
	}
	for i, w := range s.words {
		if w.named && (i == 0 || !s.words[i-1].named || !joined(body, s.words[i-1], w)) {
			end := i + 1
			for end < len(s.words) && joined(body, s.words[end-1], s.words[end]) {
				end++
			}
			s.marks = append(s.marks, mark{concept: identifier, first: i, end: end})
		}
		if len(w.text) >= 2 && isDigit(w.text[0]) && strings.Trim(w.text, "0123456789") == "" {
			s.marks = append(s.marks, mark{concept: largeNumber, first: i, end: i + 1})
		}
	}
}

func (s *Sentence) within(spans []span, inner span, concept Concept) bool {
	return slices.ContainsFunc(spans, func(outer span) bool {
		return outer.shape.concept == concept && outer.start <= inner.start && inner.end <= outer.end
	})
}

// grammar is a set of the concepts that moods depend on.
type grammar uint8

func (g grammar) Has(c Concept) bool { return g&(1<<c) != 0 }

// findMoods settles which verbs are orders and which are prohibitions.
func (s *Sentence) findMoods() {
	// ending holds the concepts that end before each word; starting, that start at it.
	ending, starting := make([]grammar, len(s.words)+2), make([]grammar, len(s.words)+2)
	for _, m := range s.marks {
		if m.concept < filler {
			ending[m.end] |= 1 << m.concept
			starting[m.first] |= 1 << m.concept
		}
	}
	for i := range s.marks {
		m := &s.marks[i]
		switch {
		case m.first >= len(s.words) || s.words[m.first].named:
			m.mood = stated
		case s.Foreign:
			m.mood = s.foreignMood(m, ending, starting)
		default:
			m.mood = s.englishMood(m, ending)
		}
		if m.mood == ordered && m.form != uninflected {
			s.Concepts.add(anyOrder)
		}
	}
	if s.Concepts.Has(anyOrder) {
		s.marks = append(s.marks, mark{concept: anyOrder, mood: ordered})
	}
}

func (s *Sentence) englishMood(m *mark, ending []grammar) mood {
	if negation := s.negation(m.first, ending); negation != 0 {
		return negation
	}
	at, passive := m.first, false
	for at > 0 && !s.words[at].opens && !ending[at].Has(must) && ending[at].Has(be) {
		at, passive = at-1, true
	}
	// In "also send" the word before may belong to a passive, and does not. The model for definitions was fitted without this.
	imperative := m.form == base && (!passive || s.mixed && s.words[at].text != "be" && s.words[at].text != "get")
	if imperative && (s.words[at].opens || ending[at].Has(lead)) {
		return ordered
	}
	if m.form == gerund && at > 0 && s.words[at-1].text == "by" {
		return ordered
	}
	for back := at; back > max(0, at-3) && (imperative || passive && m.form == participle); back-- {
		if ending[back].Has(must) {
			return ordered
		}
		if !ending[back].Has(lead) {
			break
		}
	}
	return stated
}

// negation looks back within the clause, and along a list such as "never read, log or send".
func (s *Sentence) negation(at int, ending []grammar) mood {
	const reach, listReach = 3, 8
	left, listed := reach, false
	for ; at > 0 && left > 0; at, left = at-1, left-1 {
		if !listed && ending[at].Has(or) {
			left, listed = listReach, true
		}
		switch {
		case s.words[at].opens && !listed && !s.listGoesOn(at, ending):
			return 0
		case ending[at].Has(doesNot):
			return denied
		case ending[at].Has(not):
			return forbidden
		case s.words[at-1].text == "and" || s.words[at-1].text == "but":
			return 0
		}
	}
	return 0
}

// listGoesOn reports whether the word at is a middle item: ", log or" or ", log, or".
func (s *Sentence) listGoesOn(at int, ending []grammar) bool {
	return at+2 < len(ending) && (ending[at+2].Has(or) || at+1 < len(s.words) && s.words[at+1].opens)
}

// foreignMood takes every verb that is not negated for an order, since the
// lexicons of other languages do not tell the moods apart.
func (s *Sentence) foreignMood(m *mark, ending, starting []grammar) mood {
	reach, reachAfter := 3, 7
	if r, _ := utf8.DecodeRuneInString(s.words[m.first].text); syllabic(r) {
		reach, reachAfter = 9, 5
	}
	for at := m.first; at > max(0, m.first-reach) && !s.words[at].opens; at-- {
		if ending[at].Has(not) {
			return forbidden
		}
	}
	for at := m.first; at < min(len(s.words), m.end+reachAfter) && (at < m.end || !s.words[at].opens); at++ {
		if starting[at].Has(notAfter) {
			return forbidden
		}
	}
	return ordered
}
