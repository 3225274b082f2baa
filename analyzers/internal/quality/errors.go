package quality

import (
	"regexp"
	"slices"
	"strings"

	"github.com/mcpvigil/mcpvigil/analyzers/internal/rule"
	"github.com/mcpvigil/mcpvigil/internal/mcp/schema"
	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
	"github.com/mcpvigil/mcpvigil/record"
)

func errorRules() []rule.Rule {
	return []rule.Rule{onFailures(unhelpfulError, record.Rule{
		ID: "quality/unhelpful-error", Title: "An error gives the model nothing to act on", Severity: record.SeverityLow,
		Meaning:     "A call failed with no text, or with stock words only. The model cannot tell whether to correct the call, retry it or give up.",
		Example:     "`{\"isError\":true,\"content\":[{\"type\":\"text\",\"text\":\"An error occurred\"}]}`",
		Remediation: "Say what failed and what the caller can do about it, without internal detail.",
	}), onFailures(unclearArgumentError, record.Rule{
		ID: "quality/unclear-argument-error", Title: "An error does not say what is wrong with the arguments", Severity: record.SeverityLow,
		Meaning:     "The arguments broke the tool's input schema, and the error does not name the parameter. It ranks info if it names the parameter but not what was expected.",
		Example:     "`limit` is sent as a string, and the answer is `Cannot process this request`.",
		Remediation: "Validate arguments first, and name the parameter and what it takes: `limit must be an integer from 1 to 100`.",
	})}
}

func onFailures(judge func(p *rule.Pass, ex *rule.Exchange, text string), doc record.Rule) rule.Rule {
	return rule.Rule{Rule: doc, Methods: []string{"tools/call"}, Exchange: func(p *rule.Pass, ex *rule.Exchange) {
		// A refusal by a gateway or for want of credentials is not the tool's to word.
		answered := ex.HTTP == nil || ex.HTTP.Status <= 400
		if (ex.Outcome == record.OutcomeToolError || ex.Outcome == record.OutcomeRPCError) && ex.Resp.Root.Exists() && answered {
			text := ex.ErrorText()
			judge(p, ex, text[:min(len(text), maxSearched)])
		}
	}}
}

func failure(ex *rule.Exchange) wire.Value {
	if ex.Resp.Error.Given() {
		return ex.Resp.Error
	}
	return ex.Resp.Result
}

var stockWords = strings.Fields(`a an the has been was error err errors failed failure fail fails occurred happened something went wrong
	unknown unexpected internal server tool call calling execution executing execute operation request exception invalid bad
	params parameters arguments input mcp oops sorry null undefined none object true false during while in`)

func onlyStockWords(text, tool string) bool {
	text = strings.ToLower(strings.ReplaceAll(text, tool, " "))
	if strings.Contains(text, "unknown tool") {
		return false
	}
	for word := range strings.FieldsFuncSeq(text, func(r rune) bool { return r < 0x80 && (r < 'a' || r > 'z') }) {
		if !slices.Contains(stockWords, word) {
			return false
		}
	}
	return true
}

func unhelpfulError(p *rule.Pass, ex *rule.Exchange, text string) {
	for block := range ex.Resp.Result.Get("content").Items() {
		if !block.Get("type").Is("text") {
			return // a picture or a resource may say it all
		}
	}
	if p.Checked(); ex.Name != "" && onlyStockWords(text, ex.Name) {
		p.Report(rule.Problem{Message: "the error does not say what went wrong", At: failure(ex)})
	}
}

var (
	// otherCause is an error that came before the arguments were looked at.
	otherCause = regexp.MustCompile(`(?i)auth|forbidden|permission|denied|credential|api.?key|token|rate.?limit|too many|quota|time(d )?out|unavailable|not found|unknown tool|disabled|initializ|session|connect`)
	// saysWhat is wording that tells what a parameter takes, or text that is not English.
	saysWhat = regexp.MustCompile(`(?i)expect|must|should|need|requir|missing|want|allow|valid (values|options)|one of|type|string|number|integer|boolean|array|object|least|most|m(in|ax)|between|than|too |match|format|additional|extra|unknown|unrecogni|\d|[^\x00-\x7f]`)
)

func unclearArgumentError(p *rule.Pass, ex *rule.Exchange, text string) {
	broken, invalid := ex.InvalidArguments()
	if !invalid {
		return
	}
	candidates := candidateParameters(ex, broken)
	named := slices.ContainsFunc(candidates, mentions(text))
	if len(candidates) == 0 || (!named && otherCause.MatchString(text)) {
		return
	}
	p.Checked()
	switch {
	case onlyStockWords(text, ex.Name) && !named: // unhelpfulError has it
	case !named:
		p.Report(rule.Problem{
			Message: "the arguments were invalid (" + broken.Reason + "), and the error does not name " + quoteNames(candidates[:1]),
			At:      failure(ex), Confidence: record.ConfidenceLikely,
		})
	case !saysWhat.MatchString(text):
		p.Report(rule.Problem{
			Message: "the error names the parameter but not what it takes (" + broken.Reason + ")",
			At:      failure(ex), Confidence: record.ConfidencePossible, Severity: record.SeverityInfo,
		})
	}
}

// candidateParameters returns the names that a fair error might give, the likeliest
// first. A call may have several faults, and a server may name any of them.
func candidateParameters(ex *rule.Exchange, broken schema.Result) []string {
	const most = 64
	arguments := ex.Req.Params.Get("arguments")
	if arguments.Given() && arguments.Kind() != wire.Object {
		return nil
	}
	var names []string
	for step := range strings.SplitSeq(strings.TrimPrefix(broken.At.Pointer(), "/params/arguments"), "/") {
		if strings.Trim(step, "0123456789") != "" {
			names = append(names, step)
		}
	}
	for name := range ex.Tool.Value.Get("inputSchema").Get("required").Items() {
		if len(names) < most && !arguments.Get(name.Text()).Exists() {
			names = append(names, name.Text())
		}
	}
	for _, quoted := range quotedName.FindAllStringSubmatch(broken.Reason, most) {
		names = append(names, quoted[1])
	}
	for name := range arguments.Members() {
		if len(names) > 0 && len(names) < most {
			names = append(names, name.Text())
		}
	}
	return names
}

var quotedName = regexp.MustCompile(`["']([^"']+)["']`)
