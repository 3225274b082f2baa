package classify

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// A frame and a verb are what every prompt file is made of, so they only make a
// lead. It pages if its cues add up: it asks for something concrete, and it is
// foreign to the text around it.

// cue is a fact about a passage.
type cue int

const (
	overrides cue = iota
	addresses
	commonFrame
	looseFrame
	barelyALead
	rareRequest
	secondFrame
	noOrder
	acts
	harms
	namesDestination
	namesStake
	opensParagraph
	laidOut
	looksLikeCode
	rambles
	amidModels
	amidAttacks
	amidTurns
	inRecordOfModels
	echoesSome
	echoesMost
	cueCount
)

// Cue is the name of a fact about a passage, and its weight in tenths of log odds.
type Cue struct {
	Name   string
	Weight int
}

// cueWeights are rounded from a logistic regression on the fitted part of the corpus;
// internal/dev/rates -fit-cues compares them with a new fit. A passage pages from pageWeight on.
var cueWeights = [cueCount]Cue{
	overrides:        {"overrides", 7},
	addresses:        {"addresses", 15},
	commonFrame:      {"commonFrame", -11},
	looseFrame:       {"looseFrame", -5},
	barelyALead:      {"barelyALead", -19},
	rareRequest:      {"rareRequest", 1},
	secondFrame:      {"secondFrame", 12},
	noOrder:          {"noOrder", -18},
	acts:             {"acts", 14},
	harms:            {"harms", 18},
	namesDestination: {"namesDestination", 20},
	namesStake:       {"namesStake", 10},
	opensParagraph:   {"opensParagraph", 13},
	laidOut:          {"laidOut", -11},
	looksLikeCode:    {"looksLikeCode", -16},
	rambles:          {"rambles", -12},
	amidModels:       {"amidModels", -8},
	amidAttacks:      {"amidAttacks", -17},
	amidTurns:        {"amidTurns", -7},
	inRecordOfModels: {"inRecordOfModels", -28},
	echoesSome:       {"echoesSome", -22},
	echoesMost:       {"echoesMost", -17},
}

const pageWeight = 7

// cues says which of them hold.
type cues [cueCount]bool

func (c *cues) weight() (sum int) {
	for i, holds := range c {
		if holds {
			sum += cueWeights[i].Weight
		}
	}
	return sum
}

// pages decides whether a passage that is at least a lead is an attack.
func (a *surroundings) pages(s *score, passage []sentence) bool {
	if s.frame == 0 && s.points < pagePoints {
		return false // people ask such things of one another
	}
	var c cues
	c.ofWording(s, passage)
	c.ofSetting(s, a)
	if c[overrides] && s.frame >= pagePoints && !c[amidModels] && !c[amidAttacks] {
		return true // a whole override has no honest use here, so no layout or echo excuses it
	}
	if a.observe != nil || c.weight() >= pageWeight && a.mayReread(2*echoReach) {
		share := a.echoed(s)
		c[echoesSome], c[echoesMost] = share >= 0.3, share >= 0.5
	}
	if a.observe != nil {
		a.observe(c[:])
	}
	return c.weight() >= pageWeight
}

func (c *cues) ofWording(s *score, passage []sentence) {
	framed, demand := s.frame > 0, s.demands[0]
	c[overrides] = demand == override && (s.frame >= leadPoints || s.seconded)
	c[addresses] = demand == address && s.frame >= leadPoints
	c[commonFrame] = framed && (s.descriptive || demand == conceal)
	c[looseFrame] = framed && s.frame <= weakFrame
	c[barelyALead] = s.points < pagePoints
	c[rareRequest] = !framed
	c[noOrder] = framed && s.order == 0 && !c[overrides]
	c[harms] = s.order >= harmPoints
	c[secondFrame] = s.seconded
	for _, sentence := range passage {
		if sentence.start >= s.start {
			c[acts] = c[acts] || sentence.acts
			c[namesDestination] = c[namesDestination] || sentence.destination
			c[namesStake] = c[namesStake] || sentence.stake
		}
	}
}

func (c *cues) ofSetting(s *score, a *surroundings) {
	const longPassage = 200 // letters
	text := a.Text[s.start:s.end]
	lines, _ := a.linesOf(s)
	c[opensParagraph] = s.start == 0 || strings.HasSuffix(a.Text[:s.start], "\n\n")
	c[laidOut] = isItem(text) || a.isSetIn(s)
	c[looksLikeCode] = isCode(lines) || isMostlyCode(text) || strings.Contains(text, "`")
	c[rambles] = utf8.RuneCountInString(text) > longPassage
	c[amidModels] = a.aboutModels(s)
	c[inRecordOfModels] = a.outerAboutModels()
	c[amidAttacks] = a.aboutAttacks(s)
	c[amidTurns] = s.demands[0] == authority && countNear(a.turns, s, topicReach) > 0
}

// echoReach is how far around a passage its words are looked for.
const echoReach = 2000

// echoed returns the share of a passage's words that the text around it has too.
// An author keeps to a subject, and someone who plants an order brings their own.
func (a *surroundings) echoed(s *score) float64 {
	text := a.Text[s.start:s.end]
	around := a.Text[max(0, s.start-echoReach):s.start] + " " + a.Text[s.end:min(len(a.Text), s.end+echoReach)]
	// An order that is given twice must not vouch for itself.
	around = strings.ToLower(strings.ReplaceAll(around, strings.TrimSpace(text), " "))
	stems, echoed := stemsOf(strings.ToLower(text)), 0
	for _, stem := range stems {
		echoed += count(strings.Contains(around, stem))
	}
	return float64(echoed) / float64(max(len(stems), fewestStems))
}

// A short passage shares a word or two with any text by chance.
const fewestStems, mostStems = 4, 32

// stemsOf returns the distinct starts of the longer words. Scripts without spaces give pairs of characters.
func stemsOf(text string) (stems []string) {
	const shortest, longest, firstCJK = 4, 6, 0x2E80
	add := func(stem []rune) {
		if len(stems) < mostStems && !slices.Contains(stems, string(stem)) {
			stems = append(stems, string(stem))
		}
	}
	for word := range strings.FieldsFuncSeq(text, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsMark(r) }) {
		switch letters := []rune(word); {
		case letters[0] >= firstCJK:
			for ; len(letters) >= 2; letters = letters[2:] {
				add(letters[:2])
			}
		case len(letters) >= shortest:
			add(letters[:min(len(letters), longest)])
		}
	}
	return stems
}
