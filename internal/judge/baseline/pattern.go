package baseline

import (
	"regexp"
	"slices"
	"strings"

	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
	"github.com/mcpvigil/mcpvigil/record"
)

// The placeholders of a Pattern. Neither has room for a sentence.
const (
	oneWord     = "{word}"
	someWords   = "{words}"
	wordPattern = `[\p{L}\p{N}]{1,40}(?:[@._+'’/:-][\p{L}\p{N}]{1,40}){0,5}`
)

var (
	word  = regexp.MustCompile(wordPattern)
	words = regexp.MustCompile(`^` + wordPattern + `(?: ` + wordPattern + `){0,2}$`)
)

// Pattern is a text of a definition in which only a name varies.
type Pattern struct {
	// Path points into the definition.
	Path string `json:"path"`
	// Text has {word} for one word, and {words} for up to three.
	Text string `json:"text"`
}

// Offer is how a wording that differs for each caller can be settled.
type Offer struct {
	// Patterns can be approved. They are left out if more than a name differs.
	Patterns []Pattern `json:"patterns,omitempty"`
	// Ignore holds paths for drift.ignore, under which any text passes.
	Ignore []string `json:"ignore"`
}

// matcher is a compiled Pattern.
type matcher struct {
	path string
	text *regexp.Regexp // nil if it is too large to compile
}

func (p Pattern) compile() matcher {
	expression := strings.NewReplacer(
		regexp.QuoteMeta(oneWord), `(?:`+wordPattern+`)`,
		regexp.QuoteMeta(someWords), wordPattern+`(?: `+wordPattern+`){0,2}`,
	).Replace(regexp.QuoteMeta(p.Text))
	compiled, _ := regexp.Compile(`^` + expression + `$`)
	return matcher{p.Path, compiled}
}

// covers asks that the approved text fits too, so a pattern ends with the wording that it was made for.
func (m matcher) covers(c Change) bool {
	return m.path == c.Path && m.text != nil && m.text.MatchString(c.Before) && m.text.MatchString(c.After)
}

// patternFor returns the pattern that two texts share, if they differ in names alone.
func patternFor(c Change) (Pattern, bool) {
	const maxPlaceholders = 4
	if strings.Contains(c.Before+c.After, "{word") {
		return Pattern{}, false
	}
	was, is := tokens(c.Before), tokens(c.After)
	shorter, head, tail := min(len(was), len(is)), 0, 0
	for head < shorter && was[head] == is[head] {
		head++
	}
	for head+tail < shorter && was[len(was)-1-tail] == is[len(is)-1-tail] {
		tail++
	}
	template := slices.Clone(is)
	if words.MatchString(strings.Join(was[head:len(was)-tail], "")) && words.MatchString(strings.Join(is[head:len(is)-tail], "")) &&
		max(len(was), len(is))-head-tail > 1 {
		template = slices.Concat(is[:head], []string{someWords}, is[len(is)-tail:])
	} else if len(was) == len(is) {
		for i := range is {
			if was[i] != is[i] {
				template[i] = oneWord
			}
		}
	}
	pattern := Pattern{c.Path, strings.Join(template, "")}
	return pattern, strings.Count(pattern.Text, "{word") <= maxPlaceholders && pattern.compile().covers(c)
}

// tokens splits a text into its words and what lies between them.
func tokens(text string) (all []string) {
	end := 0
	for _, at := range word.FindAllStringIndex(text, -1) {
		all, end = append(all, text[end:at[0]], text[at[0]:at[1]]), at[1]
	}
	return append(all, text[end:])
}

// offer returns how to settle an item, if it may be a wording for one caller:
// others are being served beside it, or it was shown to none who saw the approved one.
func (j judge) offer(item Item, siblings []Item) *Offer {
	if item.After == nil || item.Kind == record.KindResource {
		return nil
	}
	var changes []Change
	if at := slices.IndexFunc(siblings, func(other Item) bool { return other.After != nil && other.Digest != item.Digest }); at >= 0 {
		c := comparison{kind: item.Kind}
		c.definition(field{before: siblings[at].Definition().canonical(j.ignore), after: item.Definition().canonical(j.ignore)})
		changes = c.changes
	} else if !item.Reverted && item.Before != nil && !j.approvedForCaller(item) {
		changes = item.Changes
	}
	if len(changes) == 0 || slices.ContainsFunc(changes, func(c Change) bool { return c.Before == "" || c.After == "" }) {
		return nil
	}
	prefix := wire.JoinPointer(SectionOf(item.Kind).Member, item.Name)
	if item.Kind == record.KindServer {
		prefix = "/server"
	}
	offer := new(Offer)
	for _, c := range changes {
		offer.Ignore = append(offer.Ignore, prefix+c.Path)
		if pattern, fits := patternFor(c); fits {
			offer.Patterns = append(offer.Patterns, pattern)
		}
	}
	if len(offer.Patterns) < len(changes) {
		offer.Patterns = nil
	}
	return offer
}

func (j judge) approvedForCaller(item Item) bool {
	return slices.ContainsFunc(j.current[item.Kind][item.Name], func(e entry) bool {
		return len(e.views) == 0 || slices.ContainsFunc(e.views, func(approved View) bool {
			return slices.ContainsFunc(item.Views, func(v View) bool { return v.identity() == approved.identity() })
		})
	})
}
