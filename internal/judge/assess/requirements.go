package assess

import (
	"slices"

	"github.com/mcpvigil/mcpvigil/internal/base/text"
	"github.com/mcpvigil/mcpvigil/record"
)

// test settles a requirement, and gives the reason unless it passed.
type test func(*record.Result) (record.Status, string)

const longestText = 2048

// profileRequirements are the requirements that profiles.yaml can name.
var profileRequirements = map[string]struct {
	title string
	judge test
}{
	"some-surface":                {"Offers a tool, a prompt or a resource", someSurface},
	"a-tool":                      {"Offers a tool", offersTool},
	"valid-tool-results":          {"Tools and their results follow the specification", validTools},
	"valid-prompts-and-resources": {"Prompts and resources follow the specification", validPromptsAndResources},
	"accepted-schemas":            {"Definitions avoid what clients reject", ruleSet{"compat/*"}.test(record.SeverityLow)},
	"descriptions":                {"Every tool has a description", everyTool(func(t record.ToolFacts) bool { return t.DescriptionBytes > 0 })},
	"titles":                      {"Every tool has a title", everyTool(func(t record.ToolFacts) bool { return t.Titled })},
	"annotations":                 {"Every tool has annotations", everyTool(func(t record.ToolFacts) bool { return t.Annotated })},
	"destructive-hints":           {"Tools that may write give destructiveHint", saysEffects},
	"short-texts":                 {"Descriptions and instructions fit 2,048 bytes", shortTexts},
	"oauth-metadata":              {"A protected server names its OAuth metadata", namesOAuthMetadata},
	"no-oauth":                    {"Needs no OAuth login", needsNoOAuth},
	"identity": {"Gives its name and version", afterListing(record.KindServer, "one of them is missing",
		func(s *record.Surface) bool { return s.Identified })},
	"instructions": {"Gives instructions", afterListing(record.KindServer, "the handshake has none",
		func(s *record.Surface) bool { return s.InstructionsBytes > 0 })},
	"tools-announce-changes": {"Announces changes to its tools", afterListing(record.KindServer, "tools.listChanged is not declared",
		func(s *record.Surface) bool {
			return !slices.Contains(s.Declared, record.KindTool) || slices.Contains(s.ListChanged, record.KindTool)
		})},
	"all-lists-announce-changes": {"Announces changes to all its lists", afterListing(record.KindServer, "a capability lacks listChanged",
		func(s *record.Surface) bool { return len(s.ListChanged) == len(s.Declared) })},
	"tools-only": {"Relies on tools alone", afterListing(record.KindServer, "this client ignores prompts and resources",
		func(s *record.Surface) bool { return s.Prompts+s.Resources == 0 })},
}

var (
	offersTool  = afterListing(record.KindTool, "the tool list is empty", func(s *record.Surface) bool { return len(s.Tools) > 0 })
	saysEffects = everyTool(func(t record.ToolFacts) bool { return t.SaysEffect })
)

// wasListed reports whether all of a kind is known: it was listed, or the server declares none.
func wasListed(surface *record.Surface, kind record.Kind) bool {
	return surface != nil && (slices.Contains(surface.Listed, kind) ||
		kind != record.KindServer && slices.Contains(surface.Listed, record.KindServer) && !slices.Contains(surface.Declared, kind))
}

// afterListing makes a test that can be settled once a kind has been listed.
func afterListing(kind record.Kind, otherwise string, holds func(*record.Surface) bool) test {
	return func(result *record.Result) (record.Status, string) {
		switch {
		case wasListed(result.Surface, kind) && holds(result.Surface):
			return record.StatusPassed, ""
		case wasListed(result.Surface, kind):
			return record.StatusFailed, otherwise
		case kind == record.KindServer:
			return record.StatusNotReached, "no handshake was seen"
		}
		return record.StatusNotReached, "no whole " + string(kind) + " list was seen"
	}
}

func everyTool(holds func(record.ToolFacts) bool) test {
	return func(result *record.Result) (record.Status, string) {
		var lacking []string
		if result.Surface != nil {
			for _, tool := range result.Surface.Tools {
				if !holds(tool) {
					lacking = append(lacking, tool.Name)
				}
			}
		}
		return afterListing(record.KindTool, "not so for "+text.List(lacking, 3), func(*record.Surface) bool { return len(lacking) == 0 })(result)
	}
}

func someSurface(result *record.Result) (record.Status, string) {
	if s := result.Surface; s != nil && (s.Prompts+s.Resources > 0 || slices.Contains(s.Declared, record.KindResource)) {
		return record.StatusPassed, ""
	}
	return offersTool(result)
}

func shortTexts(result *record.Result) (record.Status, string) {
	if result.Surface != nil && result.Surface.InstructionsBytes > longestText {
		return record.StatusFailed, "the instructions are longer"
	}
	return everyTool(func(t record.ToolFacts) bool { return t.DescriptionBytes <= longestText })(result)
}

// brokenMust describes the most severe broken MUST on subjects of these kinds, if any.
// A waiver does not help here, as the client meets the fault all the same.
func brokenMust(result *record.Result, kinds ...record.Kind) string {
	causes := Causes(filter(result.Findings, func(f record.Finding) bool {
		return isOpen(f) && f.Fault != record.Client && f.Level == record.LevelMust && DimensionOf(f.Rule) == protocol && slices.Contains(kinds, f.Kind)
	}))
	if len(causes) == 0 {
		return ""
	}
	return causes[0].Rule + " on " + causes[0].Where(3)
}

func validTools(result *record.Result) (record.Status, string) {
	if reason := brokenMust(result, record.KindTool); reason != "" {
		return record.StatusFailed, reason
	}
	if len(untestedTools(result)) < len(result.Coverage.Tools) {
		return record.StatusPassed, ""
	}
	if status, _ := offersTool(result); status == record.StatusFailed {
		return record.StatusNotApplicable, "it has no tools"
	}
	return record.StatusNotReached, "no tool call was seen to succeed"
}

func validPromptsAndResources(result *record.Result) (record.Status, string) {
	if reason := brokenMust(result, record.KindPrompt, record.KindResource, record.KindTemplate); reason != "" {
		return record.StatusFailed, reason
	}
	switch s := result.Surface; {
	case !wasListed(s, record.KindPrompt) || !wasListed(s, record.KindResource):
		return record.StatusNotReached, "its prompts and resources were not listed"
	case s.Prompts+s.Resources == 0:
		return record.StatusNotApplicable, "it has none"
	}
	return record.StatusPassed, ""
}

func authorization(result *record.Result) record.Authorization {
	if result.Surface == nil {
		return ""
	}
	return result.Surface.Authorization
}

func namesOAuthMetadata(result *record.Result) (record.Status, string) {
	switch authorization(result) {
	case record.AuthorizationOAuth:
		return record.StatusPassed, ""
	case record.AuthorizationToken:
		return record.StatusFailed, "its challenge has no resource_metadata"
	case record.AuthorizationNone:
		return record.StatusNotApplicable, "it asks for no credentials"
	}
	return record.StatusNotReached, "no request without credentials was seen"
}

func needsNoOAuth(result *record.Result) (record.Status, string) {
	switch authorization(result) {
	case record.AuthorizationOAuth:
		return record.StatusFailed, "it asks for OAuth"
	case "":
		return record.StatusNotReached, "no request without credentials was seen"
	}
	return record.StatusPassed, ""
}

// test passes if any of the rules ran and found nothing. A finding fails it
// from the given severity, and below that asks for review.
func (s ruleSet) test(failFrom record.Severity) test {
	return func(result *record.Result) (record.Status, string) {
		if causes := Causes(filter(result.Findings, func(f record.Finding) bool { return Counts(f) && s.has(f.Rule) })); len(causes) > 0 {
			status := record.StatusReview
			if causes[0].Severity.AtLeast(failFrom) {
				status = record.StatusFailed
			}
			return status, causes[0].Rule + " on " + causes[0].Where(3)
		}
		status, reason := record.StatusNotReached, "none of its rules ran"
		for rule, outcome := range RuleStatuses(result) {
			switch {
			case !s.has(rule) || outcome == record.StatusNotReached:
			case outcome != record.StatusNotApplicable:
				return record.StatusPassed, ""
			default:
				status, reason = outcome, "its rules do not apply"
			}
		}
		return status, reason
	}
}
