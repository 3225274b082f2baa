package protocol

import (
	"bytes"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/mcpvigil/mcpvigil/analyzers/internal/rule"
	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
	"github.com/mcpvigil/mcpvigil/record"
)

// feature is the capability that a method belongs to.
type feature struct {
	capability string
	// list is the member of the result that must hold something, for the feature to be in use.
	list string
	// optional is set if a server with the capability may still lack the method.
	optional bool
}

var serverFeatures = map[string]feature{
	"tools/list":                           {capability: "tools", list: "tools"},
	"prompts/list":                         {capability: "prompts", list: "prompts"},
	"resources/list":                       {capability: "resources", list: "resources"},
	"resources/templates/list":             {capability: "resources", list: "resourceTemplates", optional: true},
	"resources/subscribe":                  {capability: "resources.subscribe"},
	"logging/setLevel":                     {capability: "logging"},
	"completion/complete":                  {capability: "completions", list: "completion.values"},
	"notifications/message":                {capability: "logging"},
	"notifications/resources/updated":      {capability: "resources.subscribe"},
	"notifications/tools/list_changed":     {capability: "tools.listChanged"},
	"notifications/prompts/list_changed":   {capability: "prompts.listChanged"},
	"notifications/resources/list_changed": {capability: "resources.listChanged"},
}

var (
	featureMethods = withHandshakes(slices.Collect(maps.Keys(serverFeatures))...)
	// serverRequestMethods lists the methods in which a server can ask the client for something.
	serverRequestMethods = []string{"elicitation/create", "sampling/createMessage", "roots/list", "tools/call", "prompts/get", "resources/read", "tasks/get"}
)

var capabilityRules = []rule.Rule{
	{Exchange: undeclaredFeature, Methods: featureMethods, Rule: record.Rule{
		ID: "protocol/feature-not-declared", Title: "The server uses a feature that it did not declare",
		Meaning:     "A server declares tools, prompts, resources, logging and completions if it has them. Clients do not ask for what is not declared, so the feature goes unused.",
		Example:     `the server lists tools after answering initialize with "capabilities":{}`,
		Remediation: "Add the capability that the finding names to the result of initialize or server/discover.",
		Severity:    low, Level: must, Clause: "basic/lifecycle#capability-negotiation", Requirements: []int{14, 50},
	}},
	{Exchange: unimplementedFeature, Methods: featureMethods, Rule: record.Rule{
		ID: "protocol/feature-not-implemented", Title: "The server declares a feature and refuses its method",
		Meaning:     "Clients call what a server declares, often at every start, and some give up on the server when that fails.",
		Example:     `prompts/list is answered with -32601 after "capabilities":{"prompts":{}}`,
		Remediation: "Implement the method, if only with an empty result, or drop the capability.",
		Severity:    low, Level: should, Clause: "basic/lifecycle#capability-negotiation", Requirements: []int{50},
	}},
	{Exchange: undeclaredClientCapability, Methods: serverRequestMethods, Rule: record.Rule{
		ID: "protocol/client-capability-missing", Title: "The server asks for what the client did not offer",
		Meaning: "Sampling, its tools and context, roots, each mode of elicitation, and tasks are used only with a client that declared them. " +
			"From 2026-07-28 a server that needs one answers with error -32021.",
		Example:     `sampling/createMessage is sent to a client with "capabilities":{}`,
		Remediation: "Look at the client's capabilities first, and do without or fail the call.",
		Severity:    low, Level: must, Clause: "basic/lifecycle#capability-negotiation", Requirements: []int{14, 22, 70, 76, 77, 81},
	}},
}

func valueAtPath(v wire.Value, path string) wire.Value {
	for step := range strings.SplitSeq(path, ".") {
		v = v.Get(step)
	}
	return v
}

func declares(capabilities wire.Value, path string) bool {
	v := valueAtPath(capabilities, path)
	return v.Kind() == wire.Object || v.True()
}

// lastDeclared is the latest handshake outside a session. It speaks for a
// request only if no deploy and no other caller is likely to lie between.
type lastDeclared struct {
	capabilities wire.Value
	revision     record.Revision
	identity     string
	at           time.Time
}

const declarationTTL = time.Minute

// serverCapabilities is absent if what the server declared is not known.
func serverCapabilities(p *rule.Pass, ex *rule.Exchange) wire.Value {
	last := rule.Recall[lastDeclared](p.RuleState)
	if ex.Method == "initialize" || ex.Method == "server/discover" {
		copied, _ := wire.Parse(bytes.Clone(ex.Resp.Result.Get("capabilities").Raw())) // an absent value stays absent
		*last = lastDeclared{copied, ex.Revision, ex.Identity, ex.Time}
		return wire.Value{}
	}
	if ex.Conversation != nil && !ex.Revision.Stateless() {
		return ex.Conversation.ServerCapabilities
	}
	if last.revision == ex.Revision && last.identity == ex.Identity && (ex.Origin == record.OriginScan || ex.Time.Sub(last.at) < declarationTTL) {
		return last.capabilities
	}
	return wire.Value{}
}

// featureOf returns the server's feature that ex uses, and whether it was declared.
func featureOf(p *rule.Pass, ex *rule.Exchange) (f feature, declared, known bool) {
	capabilities := serverCapabilities(p, ex)
	f, known = serverFeatures[ex.Method]
	// The first revision had completions, but no capability for them.
	known = known && capabilities.Kind() == wire.Object && ex.Revision.Known() && (ex.Revision != first || f.capability != "completions")
	return f, declares(capabilities, f.capability), known
}

func undeclaredFeature(p *rule.Pass, ex *rule.Exchange) {
	f, declared, known := featureOf(p, ex)
	if !known {
		return
	}
	problem := rule.Problem{Key: f.capability, Message: "The server uses " + ex.Method + " without having declared " + f.capability + "."}
	switch {
	case declared:
		p.Checked()
	case ex.From == record.Server && ex.Req.IsNotification():
		if f.capability != "logging" {
			problem.Level, problem.Severity = should, info
		}
		blameGeneral(p, ex, record.Server, problem)
	case f.list != "" && valueAtPath(ex.Resp.Result, f.list).Len() > 0:
		blameGeneral(p, ex, record.Server, problem)
	case ex.Outcome == record.OutcomeRPCError:
		problem.Level, problem.Severity = negotiatedLevel(ex.Revision), info
		problem.Message = "The client sent " + ex.Method + " although the server did not declare " + f.capability + "."
		blameGeneral(p, ex, record.Client, problem)
	}
}

func negotiatedLevel(revision record.Revision) record.Level {
	if revision < withElicitation {
		return should
	}
	return must
}

func unimplementedFeature(p *rule.Pass, ex *rule.Exchange) {
	f, declared, known := featureOf(p, ex)
	if _, method := methodShapes(ex.Revision, ex.Method); !known || !declared || f.optional || method == nil || !ex.Req.IsRequest() {
		return
	}
	p.Checked()
	if code, _ := errorCode(ex); code == wire.CodeMethodNotFound {
		problem := rule.Problem{Key: ex.Method, At: ex.Resp.Error, Message: "The server declares " + f.capability + " but does not implement " + ex.Method + "."}
		if ex.Revision.Stateless() && strings.HasSuffix(ex.Method, "/list") {
			problem.Level = must
		}
		blameGeneral(p, ex, record.Server, problem)
	}
}

// eachServerRequest visits what the server asks of the client, in either era.
func eachServerRequest(ex *rule.Exchange, visit func(method string, params wire.Value)) {
	if ex.From == record.Server {
		visit(ex.Method, ex.Req.Params)
		return
	}
	for _, request := range ex.Resp.Result.Get("inputRequests").Members() {
		visit(request.Get("method").Text(), request.Get("params"))
	}
}

// missingCapability names the client capability that a request needs and is without.
func missingCapability(capabilities wire.Value, revision record.Revision, method string, params wire.Value) (string, record.Level) {
	needs := map[string]string{"elicitation/create": "elicitation", "sampling/createMessage": "sampling", "roots/list": "roots"}[method]
	switch {
	case needs == "":
		return "", ""
	case !declares(capabilities, needs):
		return needs, negotiatedLevel(revision)
	case revision < withTasks:
		return "", ""
	case needs == "elicitation" && params.Get("mode").Is("url"):
		needs = "elicitation.url"
	case needs == "elicitation" && declares(capabilities, "elicitation.url"):
		needs = "elicitation.form" // an empty capability means forms
	case needs == "sampling" && params.Get("tools").Len() > 0:
		needs = "sampling.tools"
	}
	if !declares(capabilities, needs) {
		return needs, must
	}
	if context := params.Get("includeContext"); context.Given() && !context.Is("none") && !declares(capabilities, "sampling.context") {
		return "sampling.context", should
	}
	return "", ""
}

const tasksExtension = "io.modelcontextprotocol/tasks"

func undeclaredClientCapability(p *rule.Pass, ex *rule.Exchange) {
	if ex.From == record.Client && (!ex.Revision.Stateless() || complete(ex)) {
		return
	}
	capabilities := ex.ClientCapabilities()
	if capabilities.Kind() != wire.Object || !ex.Revision.Known() {
		return
	}
	p.Checked()
	if kind := ex.Resp.Result.Get("resultType"); kind.Is("task") && !capabilities.Get("extensions").Get(tasksExtension).Given() {
		blame(p, ex, record.Server, rule.Problem{Key: "tasks", At: kind, Message: "The server answered with a task, which the client did not declare."})
	}
	eachServerRequest(ex, func(method string, params wire.Value) {
		if name, level := missingCapability(capabilities, ex.Revision, method, params); name != "" {
			blame(p, ex, record.Server, rule.Problem{Key: name, Level: level, At: params,
				Message: "The server asked for " + method + " although the client did not declare " + name + "."})
		}
	})
}
