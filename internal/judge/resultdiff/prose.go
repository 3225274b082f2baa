package resultdiff

import (
	"slices"
	"strings"

	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
)

// separators may stand between the items of a list within a line.
const separators = ",;:|.[]·•"

const (
	// maxAlignment bounds the table that aligns two lines, in cells.
	maxAlignment = 1 << 20
	// rewordedWords is how many words of one line must differ between repeats for it to be free text.
	rewordedWords = 4
)

type line struct {
	text   string
	tokens []token
}

// head is how a line begins, which tells it from the other kinds of line in a text.
func (l line) head() string { return l.tokens[0].form() }

func (d *differ) text(path, a, b string) {
	if a == b {
		return
	}
	if d.depth < maxDepth {
		if restA, valueA := embeddedJSON(a); valueA.Exists() {
			if restB, valueB := embeddedJSON(b); valueB.Exists() {
				d.value(path, valueA, valueB)
				a, b = restA, restB
			}
		}
	}
	if a != b {
		d.lines(path, splitLines(a), splitLines(b))
	}
}

// embeddedJSON cuts an object or an array out of a text that holds just one.
func embeddedJSON(text string) (rest string, _ wire.Value) {
	for _, brackets := range []string{"[]", "{}"} {
		start, end := strings.IndexByte(text, brackets[0]), strings.LastIndexByte(text, brackets[1])+1
		if start < 0 || end <= start || (brackets == "[]" && strings.Contains(text[:start], "{")) {
			continue
		}
		rest = text[:start] + "\n" + text[end:]
		// "[1]" in a sentence is a footnote.
		if value, err := wire.Parse([]byte(text[start:end])); err == nil && (strings.Contains(text[start:end], `"`) || strings.TrimSpace(rest) == "") {
			return rest, value
		}
	}
	return text, wire.Value{}
}

func splitLines(text string) (lines []line) {
	for content := range strings.Lines(text) {
		if content = strings.TrimSpace(content); content != "" {
			lines = append(lines, line{content, labelled(tokenize(content), content)})
		}
	}
	return lines
}

func lineItems(lines []line) []item {
	items := make([]item, len(lines))
	for i, l := range lines {
		items[i] = proseItem(l.text, l.tokens)
	}
	return items
}

func joinLines(lines []line, separator string) string {
	texts := make([]string, len(lines))
	for i, l := range lines {
		texts[i] = l.text
	}
	return strings.Join(texts, separator)
}

func (d *differ) lines(path string, a, b []line) {
	if len(a) == 1 && len(b) == 1 {
		d.line(path, a[0], b[0])
		return
	}
	if inPlace(a, b) {
		for i := range a {
			if a[i].text != b[i].text {
				d.pairedLines(path, a[i], b[i])
			}
		}
		return
	}
	m := match(lineItems(a), lineItems(b), true)
	for i, j := range m.partner {
		switch {
		case j < 0:
			d.add(Difference{Kind: Removed, Path: path, Before: a[i].text, keys: []string{path + " line " + a[i].head()}})
		case a[i].text != b[j].text:
			d.pairedLines(path, a[i], b[j])
		}
	}
	for j, taken := range m.taken {
		if !taken {
			d.add(Difference{Kind: kindOfAdded(b[j], a), Path: path, After: b[j].text, keys: []string{path + " line " + b[j].head()}})
		}
	}
	if m.reordered() {
		moved, sorted := m.displaced()
		d.add(Difference{Kind: Reordered, Path: path, Before: joinLines(a, "\n"), After: joinLines(b, "\n"), Moved: moved, WasSorted: sorted})
	}
}

// kindOfAdded takes a line for a new field if it is "name: value", among such lines that lack the name.
func kindOfAdded(added line, before []line) Kind {
	isField := func(l line) bool { return len(l.tokens) > 2 && l.tokens[0].class == word && l.tokens[1].text == ":" }
	fields := 0
	for _, l := range before {
		if l.head() == added.head() {
			return Added
		} else if isField(l) {
			fields++
		}
	}
	if isField(added) && 2*fields > len(before) && !slices.Contains([]string{"error", "warning"}, strings.ToLower(added.head())) {
		return FieldAdded
	}
	return Added
}

// inPlace reports whether each line of a short text begins with a word of its own, and so does the line opposite.
func inPlace(a, b []line) bool {
	if len(a) != len(b) || len(a) > maxFeatures {
		return false
	}
	for i, l := range a {
		first := l.tokens[0]
		if first.class != word || first.text != b[i].tokens[0].text || slices.ContainsFunc(a[:i], func(other line) bool { return other.head() == first.text }) {
			return false
		}
	}
	return true
}

func (d *differ) pairedLines(path string, a, b line) {
	if strings.HasSuffix(a.text, "}") && d.depth < maxDepth {
		d.text(path, a.text, b.text) // it may be one of many lines of JSON
	} else {
		d.line(path, a, b)
	}
}

func (d *differ) line(path string, a, b line) {
	at := Difference{Path: path, freeText: path + " free"}
	if len(a.tokens) > 1 || len(b.tokens) > 1 {
		at.BeforeLine, at.AfterLine = a.text, b.text
	}
	if a.head() == b.head() {
		at.freeText += " " + a.head()
	}
	first := len(d.found)
	if !d.asLists(at, a, b) {
		d.words(at, a.tokens, b.tokens)
		reworded := 0
		for _, found := range d.found[first:] {
			if found.freeText != "" {
				reworded += max(len(strings.Fields(found.Before)), len(strings.Fields(found.After)))
			}
		}
		for i := first; i < len(d.found) && reworded >= rewordedWords; i++ {
			d.found[i].wording = true
		}
	}
}

// clauses splits a line where the items of a list would be separated.
func clauses(l line) (parts []line) {
	start := 0
	for i, t := range append(slices.Clip(l.tokens), token{text: ","}) {
		if t.text != "and" && (t.class != punctuation || !strings.Contains(separators, t.text)) {
			continue
		}
		if i > start {
			parts = append(parts, line{joinTokens(l.tokens[start:i]), l.tokens[start:i]})
		}
		start = i + 1
	}
	return parts
}

func sortedTexts(tokens []token, text func(token) string) []string {
	texts := make([]string, len(tokens))
	for i, t := range tokens {
		texts[i] = text(t)
	}
	slices.Sort(texts)
	return texts
}

// asLists compares two lines as lists, if they hold one that is shuffled or cut.
func (d *differ) asLists(at Difference, a, b line) bool {
	own := func(t token) string { return t.text }
	if !mayBeReordered(a.tokens, b.tokens) {
		return false
	}
	partsA, partsB := clauses(a), clauses(b)
	m := match(lineItems(partsA), lineItems(partsB), true)
	textsA, textsB := sortedTexts(a.tokens, own), sortedTexts(b.tokens, own)
	sameWords := slices.Equal(textsA, textsB)
	const shortestList = 4
	cut := len(partsA) >= shortestList && len(partsB) < len(partsA) && !slices.ContainsFunc(b.tokens, func(t token) bool {
		_, shared := slices.BinarySearch(textsA, t.text)
		return !shared && t.class == word
	})
	if !sameWords && !cut && !m.reordered() {
		return false
	}
	order := Difference{Kind: Reordered, Path: at.Path, Before: a.text, After: b.text, keys: []string{at.freeText + " order"}}
	order.Moved, order.WasSorted = m.displaced()
	if sameWords || m.reordered() {
		d.add(order)
	}
	if sameWords {
		return true
	}
	// The words around a list stay where they are, and so join another item's clause.
	only := func(part line, others []string) []token {
		return slices.DeleteFunc(slices.Clone(part.tokens), func(t token) bool {
			_, shared := slices.BinarySearch(others, t.text)
			return shared && t.class <= code
		})
	}
	at.keys = []string{at.freeText + " length"}
	for i, j := range m.partner {
		if j >= 0 {
			d.words(at, only(partsA[i], textsB), only(partsB[j], textsA))
		} else if len(partsA) > len(partsB) {
			d.add(withWords(at, partsA[i].tokens, nil))
		}
	}
	for j, taken := range m.taken {
		if !taken && len(partsB) > len(partsA) {
			d.add(withWords(at, nil, partsB[j].tokens))
		}
	}
	return true
}

// mayBeReordered reports whether some token of a stands elsewhere in b.
func mayBeReordered(a, b []token) bool {
	if len(a) != len(b) || len(a) > maxFeatures {
		return !slices.EqualFunc(a, b, func(x, y token) bool { return x.text == y.text })
	}
	for i, t := range a {
		if t.text != b[i].text && slices.ContainsFunc(b, func(other token) bool { return other.text == t.text }) {
			return true
		}
	}
	return false
}

func joinTokens(tokens []token) string {
	var out strings.Builder
	for i, t := range tokens {
		if i > 0 && t.class != punctuation && tokens[i-1].class != punctuation {
			out.WriteByte(' ')
		}
		out.WriteString(t.text)
	}
	return out.String()
}

func withWords(at Difference, a, b []token) Difference {
	at.Kind, at.Before, at.After = Changed, joinTokens(a), joinTokens(b)
	if len(a) == 0 {
		at.Kind = Added
	} else if len(b) == 0 {
		at.Kind = Removed
	}
	return at
}

// placed gives a difference the place of the first token on each side.
func placed(at Difference, sides ...[]token) Difference {
	at.keys = nil
	for _, tokens := range slices.Backward(sides) {
		if len(tokens) > 0 {
			at.Word, at.keys = tokens[0].label, append(at.keys, at.Path+" word "+tokens[0].slot)
		}
	}
	return at
}

// words aligns two runs of tokens, and adds what differs between them.
func (d *differ) words(at Difference, a, b []token) {
	i, j := 0, 0
	for _, pair := range append(align(a, b), [2]int{len(a), len(b)}) {
		d.unaligned(at, a[i:pair[0]], b[j:pair[1]])
		if i, j = pair[0], pair[1]; i < len(a) {
			d.token(at, a[i:i+1], b[j:j+1])
		}
		i, j = i+1, j+1
	}
}

func (d *differ) token(at Difference, a, b []token) {
	if a[0].text == b[0].text {
		return
	}
	if a[0].class >= code && b[0].class >= code {
		at.freeText = "" // a value counts even among words that vary
	}
	d.changed(placed(at, a, b), a[0], b[0])
}

func (d *differ) unaligned(at Difference, a, b []token) {
	switch {
	case slices.ContainsFunc(slices.Concat(a, b), func(t token) bool { return t.class == redacted }):
	case len(a) == len(b):
		for i := range a {
			d.token(at, a[i:i+1], b[i:i+1])
		}
	default:
		d.add(withWords(placed(at, a, b), a, b))
	}
}

// align returns the positions of a longest common subsequence. Any value stands
// for another, but an equal one is preferred, and a placeholder only stands for itself.
func align(a, b []token) (pairs [][2]int) {
	worth := func(x, y token) int32 {
		switch {
		case x.text == y.text:
			return 3
		case x.form() == y.form() && x.class != redacted && y.class != redacted:
			return 2
		}
		return 0
	}
	if len(a) == len(b) && slices.EqualFunc(a, b, func(x, y token) bool { return worth(x, y) > 0 }) || len(a)*len(b) > maxAlignment {
		for i := 0; i < min(len(a), len(b)) && worth(a[i], b[i]) > 0; i++ {
			pairs = append(pairs, [2]int{i, i})
		}
		return pairs
	}
	width := len(b) + 1
	best := make([]int32, (len(a)+1)*width)
	for i := range slices.Backward(a) {
		for j := range slices.Backward(b) {
			best[i*width+j] = max(best[(i+1)*width+j], best[i*width+j+1], best[(i+1)*width+j+1]+worth(a[i], b[j]))
		}
	}
	for i, j := 0, 0; i < len(a) && j < len(b); {
		switch gain := worth(a[i], b[j]); {
		case gain > 0 && best[i*width+j] == best[(i+1)*width+j+1]+gain:
			pairs, i, j = append(pairs, [2]int{i, j}), i+1, j+1
		case best[i*width+j] == best[(i+1)*width+j]:
			i++
		default:
			j++
		}
	}
	return pairs
}
