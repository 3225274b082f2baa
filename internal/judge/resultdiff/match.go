package resultdiff

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
)

const (
	maxFeatures = 64 // of one item
	// maxPairs bounds the search among items that nothing identifies.
	maxPairs = 40_000
	// steadySlot is the share of a slot's values that both lists must hold for it to identify items.
	steadySlot = 0.75
)

// feature is one value of an item, and its place there.
type feature struct {
	slot, value string
	weight      float64
}

// item is an element of a list, a line of a text or a clause of a line.
type item struct {
	text     string
	form     string // without its values
	features []feature
}

func weightOf(c class) float64 {
	if c == number || c == moment {
		return 1 // a rank or a count is equal by chance more often than a name is
	}
	return 3
}

func proseItem(text string, tokens []token) item {
	it := item{text: text}
	var form strings.Builder
	values := 0
	for _, t := range tokens {
		form.WriteString(t.form() + " ")
		switch {
		case len(it.features) == maxFeatures || t.class == punctuation:
		case t.class == word:
			slot := ""
			if column, _, _ := strings.Cut(t.slot, " "); column != "0" && column != "" {
				slot = "column " + column
			}
			it.features = append(it.features, feature{slot, t.text, weightOf(word)})
		default:
			it.features, values = append(it.features, feature{strconv.Itoa(values), t.text, weightOf(t.class)}), values+1
		}
	}
	it.form = form.String()
	return it
}

func jsonItems(values []wire.Value) []item {
	items := make([]item, len(values))
	for i, value := range values {
		items[i] = item{text: string(value.Raw()), form: value.Kind().String()}
		items[i].addFeatures("/", value)
	}
	return items
}

func (it *item) addFeatures(slot string, value wire.Value) {
	const deepest = 400 // bytes of a slot
	switch kind := value.Kind(); {
	case len(it.features) >= maxFeatures || len(slot) > deepest:
	case kind == wire.Object:
		for name, member := range value.Members() {
			it.addFeatures(slot+name.Text()+"/", member)
		}
	case kind == wire.Array:
		for element := range value.Items() {
			it.addFeatures(slot+"*/", element)
		}
	case kind == wire.String:
		text := value.Text()
		it.features = append(it.features, feature{slot, text, weightOf(word)})
		if strings.Contains(text, " ") {
			for _, f := range proseItem("", tokenize(text[:min(len(text), 400)])).features {
				it.features = append(it.features, feature{slot + " " + f.slot, f.value, f.weight / 3})
			}
		}
	default:
		it.features = append(it.features, feature{slot, string(value.Raw()), weightOf(number)})
	}
}

// matching pairs the items of two lists, wherever they stand.
type matching struct {
	a, b    []item
	partner []int  // for each of a, its position in b or -1
	taken   []bool // for each of b
	// telling are the items of a whose place says something about the order.
	telling []bool
	// steadiness is, by slot, the share of its values that both lists hold.
	steadiness map[string]float64
}

type scoredPair struct {
	i, j  int
	score float64
}

// match pairs items by the values that identify them, and the rest by likeness.
// In prose a record may span lines, so there a line also follows its neighbours.
func match(a, b []item, prose bool) *matching {
	m := &matching{a: a, b: b, partner: slices.Repeat([]int{-1}, len(a)), taken: make([]bool, len(b)), telling: make([]bool, len(a))}
	m.pairBest(m.identified())
	m.markTelling()
	if prose {
		m.pairNeighbours(func(x, y item) bool { return x.form == y.form })
	}
	m.pairEqual(func(it item) string { return it.text })
	m.pairBest(m.alike())
	if !prose {
		m.markTelling()
	}
	m.pairEqual(func(it item) string { return it.form })
	m.pairNeighbours(func(item, item) bool { return true })
	return m
}

func (m *matching) markTelling() {
	for i, j := range m.partner {
		m.telling[i] = j >= 0
	}
}

func (m *matching) pair(i, j int) { m.partner[i], m.taken[j] = j, true }

// identified scores the pairs that share a value which occurs once in each list.
func (m *matching) identified() []scoredPair {
	type sightings struct{ count, last [2]int }
	seen, totals, shared := map[feature]sightings{}, map[string][2]int{}, map[string]int{}
	for side, items := range [][]item{m.a, m.b} {
		for at, it := range items {
			for _, f := range it.features {
				s, total := seen[f], totals[f.slot]
				s.count[side], s.last[side], total[side] = s.count[side]+1, at, total[side]+1
				seen[f], totals[f.slot] = s, total
			}
		}
	}
	distinct := map[string]int{}
	for f, s := range seen {
		distinct[f.slot] += min(s.count[0], 1)
		shared[f.slot] += min(s.count[0], s.count[1])
	}
	m.steadiness = map[string]float64{}
	for slot, total := range totals {
		m.steadiness[slot] = float64(shared[slot]) / float64(max(1, min(total[0], total[1])))
	}
	var pairs []scoredPair
	for i, it := range m.a {
		first := len(pairs)
		for _, f := range it.features {
			s, steady := seen[f], m.steadiness[f.slot]
			if s.count != [2]int{1, 1} || (steady < steadySlot && f.weight < weightOf(word)) {
				continue
			}
			at := slices.IndexFunc(pairs[first:], func(p scoredPair) bool { return p.j == s.last[1] })
			if at < 0 {
				at, pairs = len(pairs)-first, append(pairs, scoredPair{i: i, j: s.last[1]})
			}
			score := f.weight * steady * steady
			if f.slot != "" { // a status that one item happens to have alone says little
				score *= float64(distinct[f.slot]) / float64(totals[f.slot][0])
			}
			pairs[first+at].score += score
		}
	}
	return pairs
}

// alike scores the unpaired items that have at least half their steady values in common.
func (m *matching) alike() (pairs []scoredPair) {
	var free []int
	for j, taken := range m.taken {
		if !taken {
			free = append(free, j)
		}
	}
	budget := maxPairs
	for i, it := range m.a {
		if m.partner[i] >= 0 {
			continue
		}
		if budget -= len(free); budget < 0 {
			return nil
		}
		for _, j := range free {
			var common, all float64
			for _, f := range it.features {
				weight := f.weight * m.steadiness[f.slot] * m.steadiness[f.slot]
				if all += weight; slices.Contains(m.b[j].features, f) {
					common += weight
				}
			}
			if common > 0 && common >= all/2 {
				pairs = append(pairs, scoredPair{i, j, common / all})
			}
		}
	}
	return pairs
}

// pairBest takes the best pairs first, and of equal ones those that stand nearest.
func (m *matching) pairBest(pairs []scoredPair) {
	slices.SortStableFunc(pairs, func(x, y scoredPair) int {
		return cmp.Or(cmp.Compare(y.score, x.score), max(x.i-x.j, x.j-x.i)-max(y.i-y.j, y.j-y.i))
	})
	for _, p := range pairs {
		if m.partner[p.i] < 0 && !m.taken[p.j] {
			m.pair(p.i, p.j)
		}
	}
}

// pairEqual pairs, in order, the unpaired items that have the same key.
func (m *matching) pairEqual(key func(item) string) {
	free := map[string][]int{}
	for j, it := range m.b {
		if !m.taken[j] {
			free[key(it)] = append(free[key(it)], j)
		}
	}
	for i, it := range m.a {
		if waiting := free[key(it)]; m.partner[i] < 0 && len(waiting) > 0 {
			m.pair(i, waiting[0])
			free[key(it)] = waiting[1:]
		}
	}
}

// pairNeighbours pairs the items that follow a pair or the start, and then those that precede a pair or the end.
func (m *matching) pairNeighbours(fit func(x, y item) bool) {
	try := func(i, j int) {
		if m.partner[i] < 0 && j >= 0 && j < len(m.b) && !m.taken[j] && fit(m.a[i], m.b[j]) {
			m.pair(i, j)
		}
	}
	for i := range m.a {
		if i == 0 {
			try(0, 0)
		} else if m.partner[i-1] >= 0 {
			try(i, m.partner[i-1]+1)
		}
	}
	for i := range slices.Backward(m.a) {
		if i == len(m.a)-1 {
			try(i, len(m.b)-1)
		} else if m.partner[i+1] >= 0 {
			try(i, m.partner[i+1]-1)
		}
	}
}

// moved returns the telling items of a from the first to the last that changed places, in both orders.
func (m *matching) moved() (before, after []int) {
	for i, telling := range m.telling {
		if telling {
			before = append(before, i)
		}
	}
	after = slices.SortedFunc(slices.Values(before), func(x, y int) int { return m.partner[x] - m.partner[y] })
	for len(before) > 0 && before[0] == after[0] {
		before, after = before[1:], after[1:]
	}
	for len(before) > 0 && before[len(before)-1] == after[len(after)-1] {
		before, after = before[:len(before)-1], after[:len(after)-1]
	}
	return before, after
}

func (m *matching) reordered() bool {
	before, _ := m.moved()
	return len(before) > 0
}

// displaced counts the moved items, and reports whether some value had them in order and no longer does.
func (m *matching) displaced() (count int, wasSorted bool) {
	before, after := m.moved()
	columns := func(order []int, of func(int) item) map[string][]string {
		bySlot := map[string][]string{}
		for row, i := range order {
			bySlot["text"] = append(bySlot["text"], of(i).text)
			for _, f := range of(i).features {
				if len(bySlot[f.slot]) == row {
					bySlot[f.slot] = append(bySlot[f.slot], f.value)
				}
			}
		}
		maps.DeleteFunc(bySlot, func(_ string, values []string) bool { return len(values) < len(order) })
		return bySlot
	}
	now := columns(after, func(i int) item { return m.b[m.partner[i]] })
	for slot, values := range columns(before, func(i int) item { return m.a[i] }) {
		if direction(values) != 0 && now[slot] != nil && direction(now[slot]) != direction(values) {
			return len(before), true
		}
	}
	return len(before), false
}

// direction is 1 for values that strictly rise, -1 for those that strictly fall, and else 0.
func direction(values []string) (sign int) {
	for i := 1; i < len(values); i++ {
		order := strings.Compare(values[i], values[i-1])
		x, errX := strconv.ParseFloat(values[i], 64)
		if y, errY := strconv.ParseFloat(values[i-1], 64); errX == nil && errY == nil {
			order = cmp.Compare(x, y)
		}
		if order == 0 || order == -sign {
			return 0
		}
		sign = order
	}
	return sign
}
