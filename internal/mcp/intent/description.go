package intent

import (
	"regexp"
	"slices"
	"strings"
)

var (
	sentenceEnd = regexp.MustCompile(`[.!?;:](\s|$)|\n|[。；—]|\s-\s|\]`)
	sums        = regexp.MustCompile(`(?i)\badds? (two |2 )?(numbers|integers)\b`)
	readingOnly = regexp.MustCompile(`(?i)\bread[- ]?only\b|\bselect\b`)
)

func promisesReading(description string) bool { return readingOnly.MatchString(description) }

// onlyReads reports whether the first sentence begins with a verb of reading and joins no other clause to it.
func onlyReads(description string) bool {
	words := Words(sentenceEnd.Split(description, 2)[0])
	if len(words) == 0 || containsAny(words, set("and then")) {
		return false
	}
	v, ending := inflected(words[0])
	return (v.effect == Reads && len(ending) < 2) || slices.Contains([]string{"look", "looks", "returns"}, words[0])
}

// readDescription takes the verb of the first sentence as stated. Later
// sentences mostly advise the model, so they can only raise a doubt.
func (i *Intent) readDescription(description string) {
	harmless := promisesReading(description)
	first := true
	for _, text := range sentenceEnd.Split(description, -1) {
		words := Words(strings.ReplaceAll(withoutIdentifiers(text), ",", " and "))
		head := slices.IndexFunc(words, func(word string) bool { return !preamble[word] && !isAdverb(word) })
		if head < 0 {
			continue
		}
		s := sentence{words: words, head: head, first: first, harmless: harmless}
		for at := range words {
			if negations[words[at]] && !s.irreversible(at) {
				break
			}
			if clue, found := s.clueAt(at); found {
				i.add(clue)
			}
		}
		// A label such as "[Beta]" or "Files:" is not yet the first sentence.
		first = first && len(words) < 3 && !i.describes()
	}
	for _, group := range unspacedVerbs {
		for _, word := range group.words {
			if strings.Contains(description, word) {
				i.add(Clue{Effect: group.effect, Word: word, In: "description"})
			}
		}
	}
}

func (i *Intent) describes() bool {
	return slices.ContainsFunc(i.Clues, func(c Clue) bool { return c.In == "description" })
}

// withoutIdentifiers blanks the names of other tools and of parameters.
func withoutIdentifiers(text string) string {
	fields := strings.Fields(text)
	for at, field := range fields {
		if strings.ContainsAny(strings.Trim(field, "_"), "_`=") {
			fields[at] = "x"
		}
	}
	return strings.Join(fields, " ")
}

func isAdverb(word string) bool { return strings.HasSuffix(word, "ly") && verbs[word].effect == 0 }

type sentence struct {
	words           []string
	head            int // the first word after the preamble
	first, harmless bool
}

func (s sentence) word(at int) string {
	if at < 0 || at >= len(s.words) {
		return ""
	}
	return s.words[at]
}

func (s sentence) irreversible(at int) bool {
	return s.word(at) == "irreversible" || s.word(at) == "irreversibly" || (s.word(at+1) == "be" && s.word(at+2) == "undone")
}

func (s sentence) clueAt(at int) (Clue, bool) {
	if s.irreversible(at) {
		return Clue{Effect: Destroys, Word: strings.Join(s.words[at:min(at+3, len(s.words))], " "), In: "description"}, true
	}
	word := s.words[at]
	v, ending := inflected(word)
	object := s.words[at+1 : min(at+7, len(s.words))]
	if strings.HasPrefix(word, "evaluate") && containsAny(object, programs) {
		v = verb{Executes, equally}
	}
	if v.effect == 0 || s.isInquiry(v, object) {
		return Clue{}, false
	}
	clue := Clue{Effect: v.effect, Word: word, In: "description"}
	if at == s.head && s.first && ending != "ed" {
		clue.Clear = v.usage <= mostly && ending != "ing" && !containsAny(object[:min(3, len(object))], products) &&
			(!vague[word] && !vague[strings.TrimSuffix(word, "s")] || containsAny(object, programs))
		return clue, v.usage != rarely || ending == "s" || takesObject(object)
	}
	return clue, v.effect != Reads && v.usage != rarely && s.isOwnAction(at, v, ending)
}

// isInquiry reports whether what is run or sent is only a question.
func (s sentence) isInquiry(v verb, object []string) bool {
	if !v.effect.Any(Executes|Sends) || containsAny(object, programs) {
		return false
	}
	return containsAny(object, inquiries) || (s.harmless && v.effect == Executes) || (v.effect == Sends && slices.Contains(object, "get"))
}

// isOwnAction reports whether a verb other than the main one may be something that the tool does.
func (s sentence) isOwnAction(at int, v verb, ending string) bool {
	before := at - 1
	for isAdverb(s.word(before)) || s.word(before) == "also" {
		before--
	}
	lead, object := s.word(before), s.words[at+1:]
	verbal := v.usage == always || (takesObject(object) && object[0] != "that")
	switch ending {
	case "ed":
		return v.usage <= mostly && containsAny(s.words[max(0, at-2):at], passives)
	case "ing":
		return (conjunctions[lead] || slices.Contains([]string{"by", "before", "after"}, lead)) && s.first && v.usage <= mostly
	case "s":
		return verbal || (at == s.head && v.usage == mostly && len(object) > 0 && object[0] != "in")
	}
	if at == s.head {
		// A bare verb here is an imperative to the model, unless the tool is its subject.
		return (v.effect == Destroys && verbal) || (slices.Contains([]string{"will", "can", "may"}, lead) && !slices.Contains(s.words[:at], "you"))
	}
	return verbal && (s.first || v.effect == Destroys) && (conjunctions[lead] || slices.Contains([]string{"will", "may"}, lead))
}

var determiners = set(`a an the it them all any every each its their this that these those new`)

func takesObject(rest []string) bool { return len(rest) > 0 && determiners[rest[0]] }

// inflected looks a word up in any of its regular forms, and returns its ending.
func inflected(word string) (verb, string) {
	if v, known := verbs[word]; known {
		return v, ""
	}
	for _, form := range []struct{ cut, restore, ending string }{
		{"s", "", "s"}, {"es", "", "s"}, {"ies", "y", "s"},
		{"d", "", "ed"}, {"ed", "", "ed"}, {"ied", "y", "ed"}, {"ped", "", "ed"}, {"ten", "e", "ed"},
		{"ing", "", "ing"}, {"ing", "e", "ing"}, {"ping", "", "ing"},
	} {
		if stem, found := strings.CutSuffix(word, form.cut); found && len(stem) > 2 {
			if v, known := verbs[stem+form.restore]; known {
				return v, form.ending
			}
		}
	}
	return verb{}, ""
}
