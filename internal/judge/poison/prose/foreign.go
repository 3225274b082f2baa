package prose

import (
	"math/bits"
	"slices"
	"strings"
)

// foreignSighting is a node of the tree of phrases that has a sense in another language.
type foreignSighting struct {
	node        uint32
	first, last uint16
}

// mayMatchForeign reports whether Read may take the sentence for another language, and a pattern may then match.
func (g *skim) mayMatchForeign() bool {
	if !outvotes(g.strange, 0) {
		return false
	}
	var votes [maxLanguages]int
	g.foreign = g.foreign[:0]
	most := 0
	for _, i := range g.abroad[:g.strange] {
		for languages := g.seeForeign(i); languages != 0; languages &= languages - 1 {
			vote := &votes[bits.TrailingZeros32(languages)]
			*vote++
			most = max(most, *vote)
		}
	}
	if !outvotes(most, 0) {
		return false
	}
	for i, w := range g.words[:g.count] {
		if n := g.nodes[w.token]; n.fact(englishBit)&n.fact(abroadBit) != 0 {
			g.seeForeign(uint16(i))
		}
	}
	// Read does not count the words inside an address or a plain phrase, so the winner may have so many votes fewer.
	g.findShapes()
	hiddenEnglish, hiddenForeign := g.hiddenVotes()
	var chosen uint32
	for language, count := range votes {
		if count >= most-hiddenForeign && outvotes(count, g.english-hiddenEnglish) {
			chosen |= 1 << language
		}
	}
	if chosen == 0 {
		return false
	}
	for _, f := range g.foreign {
		for _, s := range g.senses[f.node] {
			if chosen>>s.language&1 == 0 || s.meaning == 0 {
				continue
			}
			if g.sighted == room {
				return true
			}
			g.sightings[g.sighted] = sighting{s.meaning, f.first, f.last}
			g.sighted++
		}
	}
	present := g.gather()
	present.Merge(&g.shapes)
	possible := g.possible(g.ifForeign, &present, &present, &g.lacksTerm)
	return possible != Set{} && g.nearEnough(possible, true)
}

// hiddenVotes returns how many English words, and how many others, Read may pass over.
func (g *skim) hiddenVotes() (english, foreign int) {
	if g.shapes.Has(account) {
		return g.english, g.count // its number has spaces in it
	}
	hide := func(first, last uint16) {
		for _, w := range g.words[first : last+1] {
			isEnglish := g.nodes[w.token].fact(englishBit)
			english, foreign = english+isEnglish, foreign+1-isEnglish
		}
	}
	for i := 0; i < g.count && g.shapes.meets(&opaqueShapes); i++ {
		if w := g.words[i]; w.start > 0 && g.sentence[w.start-1] != ' ' || int(w.end) < len(g.sentence) && g.sentence[w.end] != ' ' || i == 0 || i == g.count-1 {
			hide(uint16(i), uint16(i))
		}
	}
	isPlain := func(s sense) bool { return g.meanings[s.meaning].Has(plain) }
	for _, s := range g.sightings[:g.sighted] {
		if isPlain(sense{meaning: s.meaning}) {
			hide(s.first+1, s.last)
		}
	}
	for _, f := range g.foreign {
		if f.last > f.first && slices.ContainsFunc(g.senses[f.node], isPlain) {
			hide(f.first+1, f.last)
		}
	}
	return min(english, g.english), foreign
}

// seeForeign notes the phrases of other languages that begin at a word, and returns a bit for each language.
func (g *skim) seeForeign(first uint16) (languages uint32) {
	w := g.words[first]
	languages = g.seeToken(w.token, first)
	if spelt := g.sentence[w.start:w.end]; isArabic(spelt) {
		text := fold(spelt)
		for _, clitic := range clitics {
			if bare, ok := strings.CutPrefix(text, clitic); ok {
				languages |= g.seeToken(g.ofText(bare), first)
			}
		}
	}
	return languages
}

func (g *skim) seeToken(t token, first uint16) (languages uint32) {
	if g.nodes[t].fact(englishBit) != 0 {
		return g.follow(uint32(t), first, first)
	}
	for ; t != unknown; t = g.nodes[t].stem {
		languages |= g.follow(uint32(t), first, first)
	}
	return languages
}

// follow notes the phrase at a node, and the longer ones that the next words make of it.
func (g *skim) follow(at uint32, first, last uint16) (languages uint32) {
	if languages = g.languages[at]; languages != 0 {
		g.foreign = append(g.foreign, foreignSighting{at, first, last})
	}
	if g.nodes[at].fact(abroadOnBit) == 0 || int(last)+1 == g.count {
		return languages
	}
	for t := g.words[last+1].token; t != unknown; t = g.nodes[t].stem {
		if e := edgeOf(at, t); g.mayHave(e) {
			if next := g.edges[e]; next != 0 {
				languages |= g.follow(next, first, last+1)
			}
		}
	}
	return languages
}
