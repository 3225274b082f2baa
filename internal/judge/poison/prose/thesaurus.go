package prose

import (
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"unicode/utf8"
)

// Thesaurus sorts words into loose families, such as those of hiding or of
// money. A family is wider than a concept and knows no grammar.
type Thesaurus struct{ english, foreign map[string][]string }

// LoadThesaurus reads every file of a folder. A line is "family: word word".
func LoadThesaurus(files fs.FS, folder string) (*Thesaurus, error) {
	t := &Thesaurus{english: map[string][]string{}, foreign: map[string][]string{}}
	names, err := fs.Glob(files, folder+"/*.txt")
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		content, err := fs.ReadFile(files, name)
		if err != nil {
			return nil, err
		}
		index, key := t.foreign, fold
		if strings.HasSuffix(name, "/en.txt") {
			index, key = t.english, uninflect
		}
		for line := range Lines(string(content)) {
			family, words, ok := strings.Cut(line, ":")
			if !ok {
				return nil, fmt.Errorf("%s: no colon in %q", name, line)
			}
			for word := range strings.FieldsSeq(words) {
				if word = key(word); !slices.Contains(index[word], family) {
					index[word] = append(index[word], family)
				}
			}
		}
	}
	return t, nil
}

// families returns those of the first of words.
func (t *Thesaurus) families(words []word, foreign bool) []string {
	text := words[0].text
	if !foreign {
		return t.english[uninflect(text)]
	}
	r, size := utf8.DecodeRuneInString(text)
	if syllabic(r) {
		return t.longestRun(words)
	}
	shortest := 4
	if size > 1 {
		shortest = 3 * size
	}
	found := t.longestStart(text, shortest)
	for _, clitic := range clitics {
		if bare, ok := strings.CutPrefix(text, clitic); ok && found == nil {
			found = t.longestStart(bare, shortest)
		}
	}
	return found
}

func (t *Thesaurus) longestRun(syllables []word) (found []string) {
	const longest = 8
	run := make([]byte, 0, longest*utf8.UTFMax)
	for _, w := range syllables[:min(len(syllables), longest)] {
		run = append(run, w.text...)
		if families := t.foreign[string(run)]; families != nil {
			found = families
		}
	}
	return found
}

func (t *Thesaurus) longestStart(text string, shortest int) []string {
	for n := min(len(text), 2*maxWord); n == len(text) || n >= shortest; n-- {
		if families := t.foreign[text[:n]]; families != nil {
			return families
		}
	}
	return nil
}

// uninflect is crude, but treats a word the same way wherever it meets it.
func uninflect(word string) string {
	const shortest = 3
	if n := len(word) - len("ies"); n >= shortest && (word[n:] == "ies" || word[n:] == "ied") {
		return word[:n] + "y"
	}
	for _, ending := range []string{"ing", "ed", "es", "s", "e"} {
		if bare, ok := strings.CutSuffix(word, ending); ok && len(bare) >= shortest {
			word = bare
			break
		}
	}
	if n := len(word); n > shortest && word[n-1] == word[n-2] {
		return word[:n-1]
	}
	return word
}

// stem is cruder still, and serves every language that has endings.
func stem(word string) string {
	const letters = 6
	if bare, ok := strings.CutSuffix(word, "ly"); ok && len(bare) > 3 {
		word = bare
	}
	return firstLetters(uninflect(word), letters)
}

func firstLetters(word string, count int) string {
	for at := range word {
		if count--; count < 0 {
			return word[:at]
		}
	}
	return word
}
