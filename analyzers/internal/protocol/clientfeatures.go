package protocol

import (
	"net/url"
	"slices"
	"strings"

	"github.com/mcpvigil/mcpvigil/analyzers/internal/rule"
	"github.com/mcpvigil/mcpvigil/internal/judge/redact"
	"github.com/mcpvigil/mcpvigil/internal/mcp/hostguard"
	"github.com/mcpvigil/mcpvigil/internal/mcp/schema"
	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
	"github.com/mcpvigil/mcpvigil/record"
)

const elicit = "elicitation/create"

var clientFeatureRules = []rule.Rule{
	{Exchange: secretByForm, Methods: serverRequestMethods, Rule: record.Rule{
		ID: "protocol/secret-by-form", Title: "The server asks the user for a secret in a form",
		Meaning:     "What is typed into a form passes through the client, and often into the model's context and logs. Passwords, keys and payment details must be asked for on the server's own page.",
		Example:     `an elicitation form with the text field "api_key"`,
		Remediation: "Use URL mode for secrets. If the server has no reason to ask, treat it as phishing.",
		Severity:    medium, Level: must, Clause: "client/elicitation", Requirements: []int{74},
	}},
	{Exchange: unsafeElicitationURL, Methods: serverRequestMethods, Rule: record.Rule{
		ID: "protocol/elicitation-url", Title: "The server sends the user to an invalid or unsafe address",
		Meaning:     "The address of a URL elicitation must be valid and hold no credentials, and should be https outside development.",
		Example:     `"url":"http://example.com/connect?access_token=…"`,
		Remediation: "Link to an https page that signs the user in by itself.",
		Severity:    medium, Level: must, Clause: "client/elicitation", Requirements: []int{76},
	}},
	{Exchange: invalidFormAnswer, Methods: []string{elicit}, Rule: record.Rule{
		ID: "protocol/form-answer", Title: "An accepted form does not fit the schema that was asked for",
		Meaning:     "A client should validate what the user entered before it sends it.",
		Example:     `"content":{"age":"ten"} for an integer field`,
		Remediation: "Validate the content against requestedSchema in the client.",
		Severity:    low, Level: should, Clause: "client/elicitation", Requirements: []int{75},
	}},
	{Exchange: unbalancedToolUse, Methods: serverRequestMethods, Rule: record.Rule{
		ID: "protocol/sampling-tool-use", Title: "A sampling request's tool uses and results do not pair up",
		Meaning:     "Each message with tool uses is followed by one that holds their results and nothing else. Model APIs refuse any other history.",
		Example:     "a tool_use block is followed by a user's text",
		Remediation: "Answer every tool use in the next message, and put other content in a later one.",
		Severity:    low, Level: must, Clause: "client/sampling", Requirements: []int{77},
	}},
	{Exchange: invalidRoot, Methods: append([]string{"roots/list"}, contentMethods...), Rule: record.Rule{
		ID: "protocol/root-uri", Title: "A root is not a file:// URI",
		Meaning:     "Servers read roots as the folders in which they may work, and expect file:// URIs.",
		Example:     `{"roots":[{"uri":"/home/me/project"}]}`,
		Remediation: "Send the root as a file:// URI.",
		Severity:    low, Level: must, Clause: "client/roots", Requirements: []int{78},
	}},
}

func secretByForm(p *rule.Pass, ex *rule.Exchange) {
	eachServerRequest(ex, func(method string, params wire.Value) {
		if method != elicit {
			return
		}
		p.Checked()
		for name, field := range params.Get("requestedSchema").Get("properties").Members() {
			typed := field.Get("type").Is("string") && !field.Get("enum").Exists() && !field.Get("oneOf").Exists()
			if typed && (redact.IsSecretName(name.Text()) || redact.IsSecretName(field.Get("title").Text()) || field.Get("format").Is("password")) {
				p.Report(rule.Problem{At: field, Evidence: string(params.Raw()), Focus: string(name.Raw()), Confidence: record.ConfidenceLikely,
					Message: "The server asks for " + string(name.Raw()) + " in a form."})
				return
			}
		}
	})
}

func unsafeElicitationURL(p *rule.Pass, ex *rule.Exchange) {
	judge := func(method string, params wire.Value) {
		text := params.Get("url")
		if method != elicit || text.Kind() != wire.String || wire.HasPlaceholder(text.Bytes()) {
			return
		}
		p.Checked()
		problem := rule.Problem{At: text, Evidence: redact.URL(text.Text())}
		switch address, err := url.Parse(text.Text()); {
		case err != nil || address.Scheme == "":
			problem.Key, problem.Message = "invalid", "The address of a URL elicitation is not a valid URL."
		case address.User != nil || hasSecretParameter(address.Query()):
			problem.Key, problem.Message = "credentials", "The address of a URL elicitation holds credentials."
		case address.Scheme != "https" && (address.Scheme != "http" || !hostguard.IsLoopback(address.Hostname())):
			problem.Key, problem.Level, problem.Severity, problem.Message = "scheme", should, low, "The address of a URL elicitation is not https."
		default:
			return
		}
		blame(p, ex, record.Server, problem)
	}
	eachServerRequest(ex, judge)
	for params := range ex.Resp.Error.Get("data").Get("elicitations").Items() {
		judge(elicit, params)
	}
}

func hasSecretParameter(query url.Values) bool {
	for name, values := range query {
		if redact.IsSecretName(name) && values[0] != "" {
			return true
		}
	}
	return false
}

func invalidFormAnswer(p *rule.Pass, ex *rule.Exchange) {
	asked, content := ex.Req.Params.Get("requestedSchema"), ex.Resp.Result.Get("content")
	const largest = 16 << 10 // the schema is compiled for this one answer
	if !ex.Resp.Result.Get("action").Is("accept") || asked.Kind() != wire.Object || len(asked.Raw()) > largest || content.Kind() != wire.Object {
		return
	}
	if result := schema.Compile(asked).Validate(content); result.Status == schema.Invalid {
		// What the user typed is no evidence to keep.
		blame(p, ex, record.Client, rule.Problem{Key: result.Keyword, At: result.At, Evidence: string(asked.Raw()),
			Message: "The form's content does not fit its schema" + place(result.At) + ": " + result.Reason + "."})
	}
}

func blocksOf(message wire.Value) []wire.Value {
	content := message.Get("content")
	if content.Kind() == wire.Array {
		return slices.Collect(content.Items())
	}
	return []wire.Value{content}
}

// unpairedMessage returns the first message whose results do not answer the uses before it.
func unpairedMessage(messages wire.Value) wire.Value {
	var open []string
	var last wire.Value
	for message := range messages.Items() {
		var uses, results []string
		blocks := blocksOf(message)
		for _, block := range blocks {
			if kind := block.Get("type"); kind.Is("tool_use") {
				uses = append(uses, block.Get("id").Text())
			} else if kind.Is("tool_result") {
				results = append(results, block.Get("toolUseId").Text())
			}
		}
		slices.Sort(results)
		if !slices.Equal(open, results) || (results != nil && len(results) != len(blocks)) {
			return message
		}
		slices.Sort(uses)
		open, last = uses, message
	}
	if open != nil {
		return last
	}
	return wire.Value{}
}

func unbalancedToolUse(p *rule.Pass, ex *rule.Exchange) {
	eachServerRequest(ex, func(method string, params wire.Value) {
		if method != "sampling/createMessage" {
			return
		}
		p.Checked()
		if message := unpairedMessage(params.Get("messages")); message.Exists() {
			p.Report(rule.Problem{At: message, Message: "In a sampling request, tool uses are not followed by a message with exactly their results."})
		}
	})
}

func invalidRoot(p *rule.Pass, ex *rule.Exchange) {
	judge := func(result wire.Value) {
		for root := range result.Get("roots").Items() {
			if uri := root.Get("uri"); uri.Kind() == wire.String && !strings.HasPrefix(strings.ToLower(uri.Text()), "file://") {
				blameGeneral(p, ex, record.Client, rule.Problem{At: uri, Message: "The client offers a root that is not a file:// URI."})
				return
			}
		}
	}
	if ex.From == record.Server {
		judge(ex.Resp.Result)
	}
	for _, answer := range ex.Req.Params.Get("inputResponses").Members() {
		judge(answer)
	}
}
