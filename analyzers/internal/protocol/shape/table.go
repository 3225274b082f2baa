package shape

import (
	"sync"

	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
	"github.com/mcpvigil/mcpvigil/record"
)

// Method is the shapes of one method. A notification has no Result.
type Method struct {
	Params, Result *Shape
	// From is the only side that may send it, if there is one.
	From record.Side
}

// Table is the shapes of one revision.
type Table struct {
	Methods map[string]*Method
	// Definitions holds the items of lists, which the lists' results leave open.
	Definitions map[record.Kind]*Shape
	ToolSchemas *Shape
	// Task and InputRequired stand in for a method's own result.
	Task, InputRequired *Shape
	// ErrorData is the data of the errors that must have some, by code.
	ErrorData map[int64]*Shape
}

var tables = sync.OnceValue(func() map[record.Revision]*Table {
	all := map[record.Revision]*Table{"": builder{revision: withTasks, lenient: true}.table()}
	for _, revision := range record.Revisions() {
		all[revision] = builder{revision: revision}.table()
	}
	return all
})

// For returns a revision's table: for the empty revision a lenient one, and
// nil for one that mcpvigil does not know.
func For(revision record.Revision) *Table { return tables()[revision] }

// Defined reports whether any revision has the method.
func Defined(method string) bool {
	return For(withTasks).Methods[method] != nil || For(stateless).Methods[method] != nil
}

// NeedsParams reports whether a message without params lacks something.
func (m *Method) NeedsParams() bool {
	for _, f := range m.Params.fields {
		if f.required {
			return true
		}
	}
	return m.Params.tag != ""
}

func (b builder) table() *Table {
	t := &Table{
		Methods: map[string]*Method{},
		Definitions: map[record.Kind]*Shape{
			record.KindTool: b.tool(), record.KindPrompt: b.prompt(),
			record.KindResource: b.resource(), record.KindTemplate: b.template(),
		},
		ToolSchemas: b.toolSchemas(),
	}
	b.addFeatures(t)
	b.addNotifications(t)
	if b.has(stateless) {
		b.addStateless(t)
	} else {
		b.addHandshake(t)
	}
	if b.has(withTasks) && !b.has(stateless) && !b.lenient {
		b.addTasks(t)
	}
	return t
}

func (b builder) params(fields ...field) *Shape { return object(b.requestMeta()).with(fields...) }
func (b builder) result(fields ...field) *Shape { return object(b.resultMeta()).with(fields...) }

func (b builder) asTask() field {
	return b.legacy(b.since(withTasks, optional("task", object(optional("ttl", integer)))))
}

func (b builder) page(items string, item *Shape) *Method {
	return &Method{b.params(optional("cursor", text)), b.result(required(items, arrayOf(item)), optional("nextCursor", text)), record.Client}
}

func (b builder) addFeatures(t *Table) {
	t.Methods["tools/list"] = b.page("tools", anything)
	t.Methods["prompts/list"] = b.page("prompts", anything)
	t.Methods["resources/list"] = b.page("resources", anything)
	t.Methods["resources/templates/list"] = b.page("resourceTemplates", anything)

	retried := b.params(b.since(stateless, optional("requestState", text)),
		b.since(stateless, optional("inputResponses", mapOf(either(b.elicitResult(), b.samplingResult(), b.rootsResult())))))
	t.Methods["tools/call"] = &Method{
		retried.with(required("name", text), optional("arguments", anyObject), b.asTask()),
		b.result(b.toolOutput().fields...), record.Client,
	}
	t.Methods["prompts/get"] = &Method{
		retried.with(required("name", text), optional("arguments", mapOf(text))),
		b.result(required("messages", arrayOf(object(required("role", role), required("content", b.content())))), optional("description", text)),
		record.Client,
	}
	t.Methods["resources/read"] = &Method{
		retried.with(required("uri", text)), b.result(required("contents", arrayOf(b.contents()))), record.Client,
	}
	reference := tagged("type", map[string]*Shape{
		"ref/prompt": object(required("name", text), b.title()), "ref/resource": object(required("uri", text)),
	})
	t.Methods["completion/complete"] = &Method{
		b.params(required("ref", reference), required("argument", object(required("name", text), required("value", text))),
			b.since(withElicitation, optional("context", object(optional("arguments", mapOf(text)))))),
		b.result(required("completion", object(required("values", texts), optional("total", integer), optional("hasMore", boolean)))),
		record.Client,
	}
}

func (b builder) notification(from record.Side, fields ...field) *Method {
	meta := optional("_meta", object(b.since(stateless, optional(wire.MetaSubscriptionID, id))))
	return &Method{Params: object(meta).with(fields...), From: from}
}

func (b builder) addNotifications(t *Table) {
	for _, list := range []string{"tools", "prompts", "resources"} {
		t.Methods["notifications/"+list+"/list_changed"] = b.notification(record.Server)
	}
	t.Methods["notifications/resources/updated"] = b.notification(record.Server, required("uri", text))
	t.Methods["notifications/message"] = b.notification(record.Server, required("level", logLevel), required("data", anything), optional("logger", text))
	t.Methods["notifications/progress"] = b.notification("", required("progressToken", id), required("progress", number),
		optional("total", number), b.since(withAudio, optional("message", text)))
	t.Methods["notifications/cancelled"] = b.notification("", field{"requestId", id, b.revision != withTasks}, optional("reason", text))
}

func (b builder) addHandshake(t *Table) {
	empty := b.result()
	t.Methods["initialize"] = &Method{
		b.params(required("protocolVersion", text), required("capabilities", b.clientCapabilities()), required("clientInfo", b.implementation())),
		b.result(required("protocolVersion", text), required("capabilities", b.serverCapabilities()),
			required("serverInfo", b.implementation()), optional("instructions", text)),
		record.Client,
	}
	t.Methods["ping"] = &Method{b.params(), empty, ""}
	t.Methods["logging/setLevel"] = &Method{b.params(required("level", logLevel)), empty, record.Client}
	t.Methods["resources/subscribe"] = &Method{b.params(required("uri", text)), empty, record.Client}
	t.Methods["resources/unsubscribe"] = t.Methods["resources/subscribe"]
	t.Methods["notifications/initialized"] = b.notification(record.Client)
	t.Methods["notifications/roots/list_changed"] = b.notification(record.Client)
	t.Methods["roots/list"] = &Method{b.params(), b.result(b.rootsResult().fields...), record.Server}
	t.Methods["sampling/createMessage"] = &Method{
		b.params(b.asTask()).with(b.samplingParams().fields...), b.result(b.samplingResult().fields...), record.Server,
	}
	if b.has(withElicitation) {
		t.Methods["elicitation/create"] = &Method{b.elicitParams(b.params(b.asTask())), b.result(b.elicitResult().fields...), record.Server}
	}
	if b.has(withTasks) {
		t.Task = b.result(required("task", b.task()))
		t.Methods["notifications/elicitation/complete"] = b.notification(record.Server, required("elicitationId", text))
		t.ErrorData = map[int64]*Shape{-32042: object(required("elicitations", arrayOf(b.elicitParams(object()))))}
	}
}

func (b builder) addTasks(t *Table) {
	named, task := b.params(required("taskId", text)), b.task()
	t.Methods["tasks/get"] = &Method{named, b.result(task.fields...), ""}
	t.Methods["tasks/cancel"] = t.Methods["tasks/get"]
	t.Methods["tasks/result"] = &Method{named, b.result(), ""}
	t.Methods["tasks/list"] = b.page("tasks", task)
	t.Methods["tasks/list"].From = ""
	t.Methods["notifications/tasks/status"] = b.notification("", task.fields...)
}

func (b builder) addStateless(t *Table) {
	t.Methods["server/discover"] = &Method{
		b.params(), b.result(required("supportedVersions", texts), required("capabilities", b.serverCapabilities()), optional("instructions", text)),
		record.Client,
	}
	filter := required("notifications", object(optional("toolsListChanged", boolean), optional("promptsListChanged", boolean),
		optional("resourcesListChanged", boolean), optional("resourceSubscriptions", texts)))
	ended := object(required(wire.MetaSubscriptionID, id), optional(wire.MetaServerInfo, b.implementation()))
	t.Methods["subscriptions/listen"] = &Method{b.params(filter), object(required("_meta", ended)), record.Client}
	t.Methods["notifications/subscriptions/acknowledged"] = b.notification(record.Server, filter)

	inputs := optional("inputRequests", mapOf(tagged("method", map[string]*Shape{
		"elicitation/create":     object(required("params", b.elicitParams(object()))),
		"sampling/createMessage": object(required("params", b.samplingParams())),
		"roots/list":             object(optional("params", object(b.meta()))),
	})))
	t.InputRequired = b.result(inputs, optional("requestState", text))
	t.ErrorData = map[int64]*Shape{
		-32021: object(required("requiredCapabilities", b.clientCapabilities())),
		-32022: object(required("supported", texts), required("requested", text)),
	}

	// The tasks extension.
	named := b.params(required("taskId", text))
	t.Task = b.result(b.task().fields...)
	t.Methods["tasks/get"] = &Method{named, t.Task.with(inputs), record.Client}
	t.Methods["tasks/update"] = &Method{named.with(required("inputResponses", anyObject)), b.result(), record.Client}
	t.Methods["tasks/cancel"] = &Method{named, b.result(), record.Client}
	t.Methods["notifications/tasks"] = b.notification(record.Server, b.task().fields...)
}
