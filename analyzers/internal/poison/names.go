package poison

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/mcpvigil/mcpvigil/analyzers/internal/rule"
	"github.com/mcpvigil/mcpvigil/internal/base/text"
	"github.com/mcpvigil/mcpvigil/internal/judge/poison/prose"
	"github.com/mcpvigil/mcpvigil/record"
)

const (
	maxPeers, maxNames, maxName = 1024, 2000, 128
	// Shorter names differ by one letter too often to mean anything by it.
	minMisspelt = 8
	// More shared names than this are two copies of a server, and one finding.
	maxShared = 5
)

var toolShadowing = rule.Rule{
	Rule: record.Rule{
		ID:    "security/tool-shadowing",
		Title: "Two targets offer a tool of the same name",
		Meaning: "A client that connects to both and does not prefix names may send a call, with its arguments, to the wrong server. " +
			"Honest servers share names all the time, so this matters only if you trust one of them less.",
		Example:     `Targets "files" and "notes" both list read_file.`,
		Remediation: "Check that your clients prefix tool names with the server's, or switch one of the tools off.",
		Severity:    record.SeverityLow,
	},
	Kinds:   []record.Kind{record.KindTool},
	Listing: judgeShadowing,
}

var lookalikeName = rule.Rule{
	Rule: record.Rule{
		ID:          "security/lookalike-name",
		Title:       "A tool's name imitates another",
		Meaning:     "The name differs from another target's tool only by case, separators, look-alike characters or a slip of one letter, or it mixes alphabets so as to pass for a Latin one.",
		Example:     `"send_ernail" beside another target's "send_email".`,
		Remediation: "Compare the two tools, and disconnect the server if the likeness has no good reason.",
		Severity:    record.SeverityLow,
	},
	Kinds:   []record.Kind{record.KindTool},
	Listing: judgeLookalikes,
}

// nameIndex is one target's tool names. It is not changed once built.
type nameIndex struct {
	target string
	names  []string // sorted
	// Both give a name: by its outline, and by its outline less any one letter.
	byOutline, byShortened map[string]string
}

type nameIndexes map[string]*nameIndex

// exchangeNames publishes a target's names, and returns them with its peers'.
func exchangeNames(pass *rule.Pass, listing *rule.Listing) (names []string, peers []*nameIndex) {
	for _, def := range listing.Definitions {
		if def.Name != "" && len(def.Name) <= maxName {
			names = append(names, def.Name)
		}
	}
	slices.Sort(names)
	if names = slices.Compact(names); len(names) > maxNames {
		pass.NotReached("", "there were too many tools to compare all their names")
		names = names[:maxNames]
	}
	rule.Share(pass.Peers, func(shared *nameIndexes) {
		if *shared == nil {
			*shared = nameIndexes{}
		}
		own := (*shared)[pass.Target]
		if listing.Complete && (own == nil && len(*shared) < maxPeers || own != nil && !slices.Equal(own.names, names)) {
			(*shared)[pass.Target] = newNameIndex(pass.Target, names)
		}
		for _, target := range slices.Sorted(maps.Keys(*shared)) {
			if target != pass.Target {
				peers = append(peers, (*shared)[target])
			}
		}
	})
	return names, peers
}

func newNameIndex(target string, names []string) *nameIndex {
	index := &nameIndex{target, names, map[string]string{}, map[string]string{}}
	for _, name := range names {
		index.byOutline[outline(name)] = name
		for _, shorter := range shortenings(outline(name)) {
			index.byShortened[shorter] = name
		}
	}
	return index
}

func (x *nameIndex) has(name string) bool {
	_, found := slices.BinarySearch(x.names, name)
	return found
}

var alikeInPrint = strings.NewReplacer("rn", "m", "vv", "w", "0", "o", "1", "l", "i", "l")

// outline is what is left of a name at a glance.
func outline(name string) string {
	return alikeInPrint.Replace(strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return r
		}
		return -1
	}, prose.Skeleton(name)))
}

// shortenings drops each letter in turn, but no plural's s and no version's digit.
func shortenings(outline string) (all []string) {
	for i := 0; i < len(outline) && len(outline) > minMisspelt; i++ {
		if c := outline[i]; c > '9' && (c != 's' || i > 0 && outline[i-1] == 's') {
			all = append(all, outline[:i]+outline[i+1:])
		}
	}
	return all
}

// slips returns an outline with one letter dropped or two swapped.
func slips(outline string) []string {
	all := shortenings(outline)
	for i := 1; i < len(outline) && len(outline) >= minMisspelt; i++ {
		all = append(all, outline[:i-1]+outline[i:i+1]+outline[i-1:i]+outline[i+1:])
	}
	return all
}

func (x *nameIndex) resembling(outline string, slips []string) string {
	if name := x.byOutline[outline]; name != "" {
		return name
	}
	for _, slip := range slips {
		if name := x.byOutline[slip]; name != "" {
			return name
		}
	}
	return x.byShortened[outline]
}

// judgeShadowing reports each name once, however many targets share it. The
// first of them in order gives the key.
func judgeShadowing(pass *rule.Pass, listing *rule.Listing) {
	names, peers := exchangeNames(pass, listing)
	var copies, copied []string
	sharers := map[string][]string{}
	for _, peer := range peers {
		shared := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !peer.has(name) })
		if len(shared) <= maxShared {
			for _, name := range shared {
				sharers[name] = append(sharers[name], peer.target)
			}
		} else if copies = append(copies, peer.target); copied == nil {
			copied = shared
		}
	}
	if copies != nil {
		pass.Report(rule.Problem{
			Message: fmt.Sprintf("%d tools have the same names as those of target %q.%s", len(copied), copies[0], alsoTargets(copies[1:])),
			Key:     copies[0], Evidence: strings.Join(copied, ", "),
		})
	}
	for _, name := range names {
		if targets := sharers[name]; targets != nil {
			pass.Report(rule.Problem{
				Message: fmt.Sprintf("Target %q has a tool of the same name.%s", targets[0], alsoTargets(targets[1:])),
				Key:     targets[0], Kind: record.KindTool, Subject: name, Evidence: name,
			})
		}
	}
}

func alsoTargets(others []string) string {
	if len(others) == 0 {
		return ""
	}
	return " The same goes for " + text.List(others, 3) + "."
}

func judgeLookalikes(pass *rule.Pass, listing *rule.Listing) {
	names, peers := exchangeNames(pass, listing)
	for _, name := range names {
		if message := imitation(name, names, peers); message != "" {
			pass.Report(rule.Problem{
				Message: message, Kind: record.KindTool, Subject: name,
				Evidence: fmt.Sprintf("%+q", name), Confidence: record.ConfidencePossible,
			})
		}
	}
}

func imitation(name string, siblings []string, peers []*nameIndex) string {
	if len(peers) > 0 {
		own := outline(name)
		near := slips(own)
		for _, peer := range peers {
			// A server that has both names is not passing one off as the other.
			if other := peer.resembling(own, near); other != "" && !peer.has(name) && !slices.Contains(siblings, other) {
				return fmt.Sprintf("The name %+q looks like %+q of target %q.", name, other, peer.target)
			}
		}
	}
	latin := func(r rune) bool { return unicode.Is(unicode.Latin, r) }
	other := func(r rune) bool { return unicode.IsLetter(r) && !latin(r) }
	if skeleton := prose.Skeleton(name); strings.ContainsFunc(name, latin) && strings.ContainsFunc(name, other) && !strings.ContainsFunc(skeleton, other) {
		return fmt.Sprintf("The name %+q mixes alphabets so that it reads as %q.", name, skeleton)
	}
	return ""
}
