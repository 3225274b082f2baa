package assess

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/mcpvigil/mcpvigil/internal/base/text"
	"github.com/mcpvigil/mcpvigil/record"
)

// bands are the levels, highest first, with the least score of each.
var bands = []struct {
	level record.TrustLevel
	label string
	floor int
}{
	{record.L5, "Highly trusted", 90},
	{record.L4, "Trusted", 75},
	{record.L3, "Acceptable", 50},
	{record.L2, "Caution", 25},
	{record.L1, "Untrusted", 0},
}

func bandOf(score int) record.TrustLevel {
	for _, band := range bands {
		if score >= band.floor {
			return band.level
		}
	}
	return record.L1
}

// Trust works out a level from a result's checks, findings and coverage.
func Trust(result *record.Result) *record.Trust {
	trust := &record.Trust{}
	var sum, weights int
	for _, d := range dimensions {
		scored := d.score(result)
		trust.Dimensions = append(trust.Dimensions, scored)
		if scored.Score != nil {
			sum, weights = sum+*scored.Score*d.percent, weights+d.percent
		}
	}
	if weights > 0 {
		trust.Score = sum / weights
	}
	trust.Caps = append([]record.Cap{}, slices.Concat(findingCaps(result), dimensionCaps(trust.Dimensions), coverageCaps(result))...)
	slices.SortStableFunc(trust.Caps, func(a, b record.Cap) int { return cmp.Compare(a.Level, b.Level) })
	trust.Level = bandOf(trust.Score)
	if len(trust.Caps) > 0 {
		trust.Level = min(trust.Level, trust.Caps[0].Level)
	}
	trust.Label = bands[len(bands)-trust.Level.Number()].label
	if !Tested(result) {
		trust.Label = "Not tested"
	}
	return trust
}

// cappingFindings are the findings that cap the level, lowest cap first.
var cappingFindings = []struct {
	level record.TrustLevel
	what  string
	is    func(record.Finding) bool
}{
	{record.L1, "A critical finding is confirmed", func(f record.Finding) bool {
		return f.Severity == record.SeverityCritical && f.Confidence == record.ConfidenceConfirmed
	}},
	{record.L1, "An injection, traversal or isolation flaw is proved", func(f record.Finding) bool {
		return (attacks.has(f.Rule) || isolationFlaws.has(f.Rule)) && f.Confidence == record.ConfidenceConfirmed && f.Severity.AtLeast(record.SeverityMedium)
	}},
	{record.L2, "A definition is poisoned", func(f record.Finding) bool {
		return (f.Rule == "security/tool-poisoning" || f.Rule == "source/poisoned-description") && f.Severity.AtLeast(record.SeverityMedium)
	}},
	{record.L2, "A MUST of the specification is broken", func(f record.Finding) bool {
		return f.Level == record.LevelMust && f.Severity != record.SeverityInfo
	}},
	{record.L2, "A critical finding is suspected", func(f record.Finding) bool { return f.Severity == record.SeverityCritical }},
	{record.L2, "A high finding is confirmed", func(f record.Finding) bool {
		return f.Severity == record.SeverityHigh && f.Confidence == record.ConfidenceConfirmed
	}},
	{record.L3, "A high finding is open", func(f record.Finding) bool { return f.Severity == record.SeverityHigh }},
	{record.L3, "A definition was not analysed in full", func(f record.Finding) bool {
		return f.Rule == "security/not-analysed" && f.Lifetime == record.LifetimeState
	}},
	{record.L4, "A medium finding is open", func(f record.Finding) bool { return f.Severity == record.SeverityMedium }},
}

func findingCaps(result *record.Result) []record.Cap {
	var caps []record.Cap
	rest := filter(result.Findings, Counts)
	for _, fault := range cappingFindings {
		var rules []string
		for _, cause := range Causes(filter(rest, fault.is)) {
			if !slices.Contains(rules, cause.Rule) {
				rules = append(rules, cause.Rule)
			}
		}
		if len(rules) > 0 {
			caps = append(caps, record.Cap{Level: fault.level, Reason: fault.what + ".", Raise: "Fix " + text.List(rules, 3) + "."})
		}
		rest = slices.DeleteFunc(rest, fault.is)
	}
	return caps
}

func dimensionCaps(scored []record.Dimension) []record.Cap {
	var caps []record.Cap
	for _, d := range scored {
		switch {
		case d.Score == nil:
			caps = append(caps, record.Cap{Level: record.L3, Reason: d.Title + " was not tested.", Raise: d.Raise})
		case (d.Name == security || d.Name == protocol) && bandOf(*d.Score) < record.L5:
			caps = append(caps, record.Cap{Level: bandOf(*d.Score), Reason: fmt.Sprintf("%s scores %d.", d.Title, *d.Score), Raise: d.Raise})
		}
	}
	return caps
}

func coverageCaps(result *record.Result) []record.Cap {
	const howToReach = "Allow calls with --calls or --tool, or give working arguments with --traffic."
	var caps []record.Cap
	if len(result.Outages) > 0 {
		caps = append(caps, record.Cap{Level: record.L2, Reason: "The server or a tool is failing now.", Raise: "End the outage."})
	}
	if LargelyUnjudged(result.Loss) {
		const howToJudge = "See the reasons in mcpvigil_exchanges_dropped_total; give mcpvigil more CPU, or raise limits.queue or limits.analysis."
		caps = append(caps, record.Cap{Level: record.L3, Reason: DescribeLoss(result.Loss) + ".", Raise: howToJudge})
	}
	if result.Partial != "" {
		caps = append(caps, record.Cap{Level: record.L3, Reason: "The run ended early.", Raise: "Run it to the end."})
	}
	untested := untestedTools(result)
	switch {
	case result.Coverage == nil || len(untested) == len(result.Coverage.Tools):
		caps = append(caps, record.Cap{Level: record.L3, Reason: "No tool call was seen to succeed.", Raise: howToReach})
	case uncalledTarget(result) != "":
		caps = append(caps, record.Cap{Level: record.L3, Reason: "No tool call to " + uncalledTarget(result) + " was seen to succeed.", Raise: howToReach})
	case len(untested) > 0:
		reason := fmt.Sprintf("No call reached %d of the %d tools.", len(untested), len(result.Coverage.Tools))
		caps = append(caps, record.Cap{Level: record.L4, Reason: reason, Raise: howToReach})
	case !wasAttacked(result):
		caps = append(caps, record.Cap{Level: record.L4, Reason: "No injection probe was run.", Raise: "Scan the server with the security probes on."})
	case slices.ContainsFunc(result.Checks, func(check record.Check) bool {
		return attacks.has(check.Rule) && check.Status == record.StatusNotReached
	}):
		caps = append(caps, record.Cap{Level: record.L4, Reason: "Some injection proofs were withheld or did not arrive.", Raise: "See the reasons of the checks that were not reached."})
	}
	return caps
}

// uncalledTarget keeps one target's calls from vouching for another in a scan of several.
func uncalledTarget(result *record.Result) string {
	called := map[string]bool{}
	for _, tool := range result.Coverage.Tools {
		called[tool.Target] = called[tool.Target] || tool.Status == record.Reached
	}
	for _, tool := range result.Coverage.Tools {
		if !called[tool.Target] {
			return tool.Target
		}
	}
	return ""
}

var attacks = ruleSet{
	"security/command-injection", "security/argument-injection", "security/code-injection", "security/template-injection",
	"security/sql-injection", "security/nosql-injection", "security/path-traversal", "security/ssrf", "security/xxe",
	"security/environment-expansion", "security/unsafe-deserialization",
}

var isolationFlaws = ruleSet{"security/cross-client-leak", "auth/cross-user-access", "security/read-only-bypass"}

func wasAttacked(result *record.Result) bool {
	return slices.ContainsFunc(result.Checks, func(check record.Check) bool {
		return attacks.has(check.Rule) && check.Status != record.StatusNotReached
	})
}

// IsAttack reports whether a rule judges an injection probe.
func IsAttack(rule string) bool { return attacks.has(rule) }
