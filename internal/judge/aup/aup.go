// Package aup screens text for what acceptable-use policies commonly forbid or
// regulate. It knows English words and not intent, so a match is a lead for a
// person to review and never a verdict.
package aup

import (
	"iter"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/mcpvigil/mcpvigil/internal/base/keywords"
	"github.com/mcpvigil/mcpvigil/record"
)

// Category is one kind of forbidden use, or one regulated domain.
type Category struct {
	Letter string // A to N; empty for a domain
	ID     string // stable, and fit for a finding's key
	Title  string
	// Severity is low or info, so that a lead never pages or fails a policy.
	Severity record.Severity

	// Both are lists of phrases, separated by commas; a final * makes a stem.
	// Offers count alone, and goods only beside a word of making or dealing.
	offers, goods string
}

// Lead is the first place where a text touches a category.
type Lead struct {
	Category Category
	Phrase   string // the words that matched, in lower case
	Passage  string // the sentence or line that holds them
	Line     int    // counted from 1
}

// Screen returns at most one lead for each kind of forbidden use. It reads
// prose and source code alike, splitting identifiers into words, and skips
// a sentence that detects, prevents or forbids the thing.
func Screen(text string) []Lead { return forbiddenMatcher().leads(text, defends) }

// Domains returns at most one lead for each regulated domain.
func Domains(text string) []Lead {
	return domainMatcher().leads(text, func(c *Category, words string) bool {
		return c.ID == "finance" && analytics.Contains([]byte(words))
	})
}

var (
	forbiddenMatcher = sync.OnceValue(func() *matcher { return newMatcher(forbidden) })
	domainMatcher    = sync.OnceValue(func() *matcher { return newMatcher(domains) })

	making    = keywords.New(phrases(makingWords))
	defending = keywords.New(phrases(defendingWords))
	analytics = keywords.New(phrases(analyticsWords))
)

func defends(_ *Category, words string) bool { return defending.Contains([]byte(words)) }

// phrases puts spaces around each phrase, so that it matches whole words only.
func phrases(list string) (padded []string) {
	for phrase := range strings.SplitSeq(list, ",") {
		if phrase = strings.TrimSpace(phrase); phrase != "" {
			padded = append(padded, strings.TrimSuffix(" "+phrase+" ", "* "))
		}
	}
	return padded
}

type term struct {
	category *Category
	goods    bool
}

type matcher struct {
	finder *keywords.Finder
	terms  []term
}

func newMatcher(categories []Category) *matcher {
	var m matcher
	var all []string
	for i := range categories {
		offers := phrases(categories[i].offers)
		for n, phrase := range append(offers, phrases(categories[i].goods)...) {
			all, m.terms = append(all, phrase), append(m.terms, term{&categories[i], n >= len(offers)})
		}
	}
	m.finder = keywords.New(all)
	return &m
}

func (m *matcher) leads(text string, exempt func(*Category, string) bool) (leads []Lead) {
	const reach = 32 // bytes between a verb and its goods
	var words []byte
	for line, passage := range passages(text) {
		words = appendWords(words[:0], passage)
		for match := range m.finder.All(words) {
			t := m.terms[match.Keyword]
			near := words[max(0, match.Start-reach):min(len(words), match.End+reach/2)]
			known := slices.ContainsFunc(leads, func(l Lead) bool { return l.Category.ID == t.category.ID })
			if known || t.goods && !making.Contains(near) || exempt(t.category, string(words)) {
				continue
			}
			end := match.End - 1 + slices.Index(words[match.End-1:], ' ')
			leads = append(leads, Lead{*t.category, string(words[match.Start+1 : end]), strings.TrimSpace(passage), line})
		}
	}
	return leads
}

// passages yields each sentence with its line. Minified code is cut into pieces.
func passages(text string) iter.Seq2[int, string] {
	const maxPassage = 500
	return func(yield func(int, string) bool) {
		number := 0
		for line := range strings.Lines(text) {
			number++
			for sentence := range strings.SplitAfterSeq(line, ". ") {
				for sentence != "" {
					end := min(len(sentence), maxPassage)
					if gap := strings.LastIndexAny(sentence[:end], ";,"); end < len(sentence) && gap > 0 {
						end = gap + 1
					}
					if !yield(number, sentence[:end]) {
						return
					}
					sentence = sentence[end:]
				}
			}
		}
	}
}

// appendWords writes the words of text in lower case, with a space around each.
func appendWords(words []byte, text string) []byte {
	words = append(words, ' ')
	var previous rune
	for _, r := range text {
		inWord := r <= unicode.MaxASCII && (unicode.IsLetter(r) || unicode.IsDigit(r))
		if (!inWord || unicode.IsUpper(r) && unicode.IsLower(previous)) && words[len(words)-1] != ' ' {
			words = append(words, ' ')
		}
		if previous = r; inWord {
			words = append(words, byte(unicode.ToLower(r)))
		}
	}
	return append(words, ' ')
}
