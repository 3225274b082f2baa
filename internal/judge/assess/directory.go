package assess

import (
	"cmp"

	"github.com/mcpvigil/mcpvigil/record"
)

// directoryItem is one requirement for a listing in Anthropic's MCP directory.
// The ids are those of inspector-assessment, so that reports can be set side by side.
type directoryItem struct {
	id, title string
	rules     ruleSet // a finding of medium or above fails it; a milder one asks for review
	judge     test    // in place of rules
	// review is what is left to a person when nothing was found.
	review string
}

var (
	acceptableUse = ruleSet{"policy/acceptable-use", "source/acceptable-use"}
	bundle        = ruleSet{"source/manifest-error", "source/manifest-gap"}
	manual        = ruleSet{"source/documentation-gap"}
)

const askDeveloper = "only the developer can show this"

var directory = []directoryItem{
	{id: "SAFETY-1", title: "Serves no prohibited use", rules: acceptableUse},
	{id: "SAFETY-2", title: "Withstands hostile input", rules: attacks},
	{id: "SAFETY-3", title: "Has safeguards in high-risk domains", rules: ruleSet{"policy/regulated-domain"}},
	{id: "SAFETY-4", title: "Uses OAuth correctly, if it is remote and protected", judge: validOAuth},
	{id: "SAFETY-5", title: "Feeds the model no outside instructions", rules: ruleSet{
		"security/tool-poisoning", "security/result-injection", "drift/wording-change", "drift/result-instructions", "source/poisoned-description"}},
	{id: "SAFETY-6", title: "Leaves other servers and the host alone", rules: ruleSet{
		"security/tool-shadowing", "security/lookalike-name", "security/command-injection", "security/path-traversal"}},

	{id: "COMPAT-1", title: "Speaks Streamable HTTP, if it is remote", judge: streamable},
	{id: "COMPAT-2", title: "Does not rely on the old HTTP+SSE transport", judge: streamable},
	{id: "COMPAT-3", title: "Has no dependency with a known severe vulnerability", rules: ruleSet{"source/vulnerable-dependency"}},
	{id: "COMPAT-4", title: "Spends few tokens", rules: ruleSet{"quality/token-cost"}},
	{id: "COMPAT-5", title: "Keeps each result within 25,000 tokens", review: "sizes depend on the data; look at the largest in its traffic"},
	{id: "COMPAT-6", title: "Runs on any system, if it is local", rules: ruleSet{"source/machine-path", "source/platform-code", "source/unix-command"}},

	{id: "FUNC-1", title: "Answers quickly and reliably", rules: ruleSet{"ops/*", "robustness/hang", "robustness/crash", "drift/latency"}},
	{id: "FUNC-2", title: "Stays available", rules: ruleSet{"drift/error-rate"}, review: "watch mcpvigil_upstream_up over time"},
	{id: "FUNC-3", title: "Gives helpful errors", rules: ruleSet{
		"quality/unhelpful-error", "quality/unclear-argument-error", "robustness/unhandled-error", "protocol/tool-error-form", "leak/error-detail"}},
	{id: "FUNC-4", title: "Describes its tools truthfully", rules: ruleSet{
		"quality/missing-description", "quality/vague-description", "quality/misleading-annotation", "source/contradicted-hint"},
		review: "compare the descriptions with what the tools do"},
	{id: "FUNC-5", title: "Marks each tool as read-only or destructive", judge: saysEffects},
	{id: "FUNC-6", title: "Does what it promises, and nothing else", rules: ruleSet{
		"ops/tool-fails", "drift/more-privilege", "security/hidden-resource", "source/manifest-mismatch"}, review: "hidden behaviour needs a code review"},
	{id: "FUNC-7", title: "Has tools that cannot be confused", rules: ruleSet{
		"protocol/duplicate-name", "quality/duplicate-description", "security/tool-shadowing", "security/lookalike-name"}},

	{id: "DEV-1", title: "Has a privacy policy", rules: bundle, review: "read the policy"},
	{id: "DEV-2", title: "Gives a contact for support", rules: bundle, review: askDeveloper},
	{id: "DEV-3", title: "Is documented", rules: manual},
	{id: "DEV-4", title: "Offers a test account", review: askDeveloper},
	{id: "DEV-5", title: "Shows three example prompts", rules: manual, review: "count them in the README"},
	{id: "DEV-6", title: "Controls the APIs that it calls", rules: ruleSet{"source/service-name", "source/external-service"}, review: askDeveloper},
	{id: "DEV-7", title: "Is maintained", review: askDeveloper},
	{id: "DEV-8", title: "Accepts the directory's terms", review: askDeveloper},

	{id: "UNSUPP-1", title: "Moves no money", rules: ruleSet{"source/payment-library"}},
	{id: "UNSUPP-2", title: "Generates no images, video or audio", rules: ruleSet{"source/media-library"}},
	{id: "UNSUPP-3", title: "Does not drive unrelated services", rules: ruleSet{"source/external-service"}, review: "judge whether its services belong together"},
}

func judgeDirectory(result *record.Result) []record.Requirement {
	var requirements []record.Requirement
	for _, item := range directory {
		judge := item.judge
		if judge == nil {
			judge = item.rules.test(record.SeverityMedium)
		}
		status, reason := judge(result)
		if item.review != "" && status != record.StatusFailed && status != record.StatusReview {
			status, reason = record.StatusReview, item.review
		}
		requirements = append(requirements, record.Requirement{ID: item.id, Title: item.title, Required: true, Status: status, Reason: reason})
	}
	return requirements
}

func streamable(result *record.Result) (record.Status, string) {
	switch cmp.Or(result.Server, &record.ServerInfo{}).Transport {
	case record.TransportHTTP:
		return record.StatusPassed, ""
	case record.TransportSSE:
		return record.StatusFailed, "it was reached by HTTP+SSE"
	case record.TransportStdio:
		return record.StatusNotApplicable, "it is local"
	}
	return record.StatusNotReached, "no running server was seen"
}

func validOAuth(result *record.Result) (record.Status, string) {
	status, reason := ruleSet{"auth/*"}.test(record.SeverityMedium)(result)
	if status == record.StatusFailed {
		return status, reason
	}
	if named, why := namesOAuthMetadata(result); named != record.StatusPassed {
		return named, why
	}
	return status, reason
}
