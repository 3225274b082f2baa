package shape

import "github.com/mcpvigil/mcpvigil/internal/mcp/wire"

func (b builder) meta() field  { return b.since(withElicitation, optional("_meta", anyObject)) }
func (b builder) title() field { return b.since(withElicitation, optional("title", text)) }

func (b builder) icons() field {
	icon := object(required("src", text), optional("mimeType", text), optional("sizes", texts), optional("theme", word("dark", "light")))
	return b.since(withTasks, optional("icons", arrayOf(icon)))
}

func (b builder) annotations() field {
	return optional("annotations", object(optional("audience", arrayOf(role)), optional("priority", fraction),
		b.since(withElicitation, optional("lastModified", text))))
}

func (b builder) named(fields ...field) *Shape {
	return object(required("name", text), b.title(), optional("description", text), b.icons(), b.meta()).with(fields...)
}

func (b builder) implementation() *Shape {
	return object(required("name", text), required("version", text), b.title(), b.icons(),
		b.since(withTasks, optional("description", text)), b.since(withTasks, optional("websiteUrl", text)))
}

func (b builder) resource() *Shape {
	return b.named(required("uri", text), optional("mimeType", text), optional("size", integer), b.annotations())
}

func (b builder) template() *Shape {
	return b.named(required("uriTemplate", text), optional("mimeType", text), b.annotations())
}

func (b builder) prompt() *Shape {
	argument := object(required("name", text), b.title(), optional("description", text), optional("required", boolean))
	return b.named(optional("arguments", arrayOf(argument)))
}

func (b builder) tool() *Shape {
	hints := object(optional("title", text), optional("readOnlyHint", boolean), optional("destructiveHint", boolean),
		optional("idempotentHint", boolean), optional("openWorldHint", boolean))
	execution := object(optional("taskSupport", word("forbidden", "optional", "required")))
	return b.named(b.since(withAudio, optional("annotations", hints)), b.legacy(b.since(withTasks, optional("execution", execution))))
}

// toolSchemas is the part of a tool that holds its schemas.
func (b builder) toolSchemas() *Shape {
	root := object(required("type", word("object")))
	output := root
	if b.loose() {
		output = anyObject
	}
	return object(required("inputSchema", root), b.since(withElicitation, optional("outputSchema", output)))
}

func (b builder) contents() *Shape {
	common := object(required("uri", text), optional("mimeType", text), b.meta())
	return either(common.with(required("text", text)), common.with(required("blob", text)))
}

func (b builder) media() map[string]*Shape {
	binary := object(required("data", text), required("mimeType", text), b.annotations(), b.meta())
	variants := map[string]*Shape{"text": object(required("text", text), b.annotations(), b.meta()), "image": binary}
	if b.has(withAudio) {
		variants["audio"] = binary
	}
	return variants
}

func (b builder) content() *Shape {
	variants := b.media()
	variants["resource"] = object(required("resource", b.contents()), b.annotations(), b.meta())
	if b.has(withElicitation) {
		variants["resource_link"] = b.resource()
	}
	return tagged("type", variants)
}

func (b builder) toolOutput() *Shape {
	return object(required("content", arrayOf(b.content())), optional("isError", boolean),
		when(b.has(withElicitation) && !b.loose(), optional("structuredContent", anyObject)))
}

func (b builder) samplingMessage() *Shape {
	variants := b.media()
	if !b.has(withTasks) {
		return object(required("role", role), required("content", tagged("type", variants)))
	}
	variants["tool_use"] = object(required("id", text), required("name", text), required("input", anyObject), b.meta())
	variants["tool_result"] = b.toolOutput().with(required("toolUseId", text), b.meta())
	block := tagged("type", variants)
	return object(required("role", role), required("content", either(block, arrayOf(block))), b.meta())
}

func (b builder) samplingParams() *Shape {
	preferences := object(optional("hints", arrayOf(object(optional("name", text)))),
		optional("costPriority", fraction), optional("speedPriority", fraction), optional("intelligencePriority", fraction))
	return object(required("messages", arrayOf(b.samplingMessage())), required("maxTokens", integer),
		optional("includeContext", word("allServers", "none", "thisServer")), optional("metadata", anyObject),
		optional("modelPreferences", preferences), optional("stopSequences", texts), optional("systemPrompt", text), optional("temperature", number),
		b.since(withTasks, optional("tools", arrayOf(b.tool().with(b.toolSchemas().fields...)))),
		b.since(withTasks, optional("toolChoice", object(optional("mode", word("auto", "none", "required"))))))
}

func (b builder) samplingResult() *Shape {
	return b.samplingMessage().with(required("model", text), optional("stopReason", text))
}

// formField is one property of an elicitation form, which must be flat.
func (b builder) formField() *Shape {
	labelled := func(kind *Shape, fields ...field) *Shape {
		return object(required("type", kind), optional("title", text), optional("description", text)).with(fields...)
	}
	preset := func(s *Shape) field { return b.since(withTasks, optional("default", s)) }
	isText := word("string")
	choices := arrayOf(object(required("const", text), required("title", text)))
	variants := map[string]*Shape{
		"boolean": labelled(text, optional("default", boolean)),
		"number":  labelled(text, optional("minimum", number), optional("maximum", number), preset(number)),
		"string": either(
			labelled(isText, optional("format", word("date", "date-time", "email", "uri")),
				optional("minLength", integer), optional("maxLength", integer), preset(text)),
			labelled(isText, required("enum", texts), preset(text)),
			labelled(isText, required("oneOf", choices), preset(text))),
	}
	variants["integer"] = variants["number"]
	if b.has(withTasks) {
		items := either(object(required("type", isText), required("enum", texts)), object(required("anyOf", choices)))
		variants["array"] = labelled(text, required("items", items), optional("minItems", integer), optional("maxItems", integer), preset(texts))
	}
	return tagged("type", variants)
}

func (b builder) elicitParams(common *Shape) *Shape {
	form := common.with(required("message", text), b.since(withTasks, optional("mode", word("form"))),
		required("requestedSchema", object(required("type", word("object")), required("properties", mapOf(b.formField())),
			optional("required", texts), b.since(withTasks, optional("$schema", text)))))
	if !b.has(withTasks) {
		return form
	}
	link := common.with(required("mode", word("url")), required("message", text), required("url", text), when(!b.loose(), required("elicitationId", text)))
	s := object(optional("mode", word("form", "url")))
	s.tag, s.variants = "mode", map[string]*Shape{"": form, "form": form, "url": link}
	return s
}

// elicitResult allows fractions, as the forms do. The generated JSON Schema
// says integer where its TypeScript source says number.
func (b builder) elicitResult() *Shape {
	answer := either(text, number, boolean)
	if b.has(withTasks) {
		answer = either(text, number, boolean, texts)
	}
	return object(required("action", word("accept", "cancel", "decline")), optional("content", mapOf(answer)))
}

func (b builder) rootsResult() *Shape {
	return object(required("roots", arrayOf(object(required("uri", text), optional("name", text), b.meta()))))
}

func (b builder) task() *Shape {
	task := object(required("taskId", text), required("status", word("working", "input_required", "completed", "failed", "cancelled")),
		required("createdAt", text), required("lastUpdatedAt", text), optional("statusMessage", text))
	if b.has(stateless) {
		return task.with(required("ttlMs", either(number, null)), optional("pollIntervalMs", number))
	}
	return task.with(required("ttl", either(integer, null)), optional("pollInterval", integer))
}

func flags(names ...string) *Shape {
	s := object()
	for _, name := range names {
		s.fields = append(s.fields, optional(name, anyObject))
	}
	return s
}

func (b builder) capabilities(taskRequests *Shape, fields ...field) *Shape {
	tasks := flags("cancel", "list").with(optional("requests", taskRequests))
	return object(optional("experimental", mapOf(anyObject)), b.since(stateless, optional("extensions", mapOf(anyObject))),
		b.legacy(b.since(withTasks, optional("tasks", tasks)))).with(fields...)
}

func (b builder) clientCapabilities() *Shape {
	elicitation, sampling := anyObject, anyObject
	if b.has(withTasks) {
		elicitation, sampling = flags("form", "url"), flags("context", "tools")
	}
	return b.capabilities(object(optional("elicitation", flags("create")), optional("sampling", flags("createMessage"))),
		optional("roots", object(b.legacy(optional("listChanged", boolean)))), optional("sampling", sampling),
		b.since(withElicitation, optional("elicitation", elicitation)))
}

func (b builder) serverCapabilities() *Shape {
	changing := object(optional("listChanged", boolean))
	return b.capabilities(object(optional("tools", flags("call"))),
		optional("tools", changing), optional("prompts", changing), optional("resources", changing.with(optional("subscribe", boolean))),
		optional("logging", anyObject), b.since(withAudio, optional("completions", anyObject)))
}

func (b builder) requestMeta() field {
	return optional("_meta", object(optional("progressToken", id),
		b.since(stateless, optional(wire.MetaProtocolVersion, text)),
		b.since(stateless, optional(wire.MetaClientCapabilities, b.clientCapabilities())),
		b.since(stateless, optional(wire.MetaClientInfo, b.implementation())),
		b.since(stateless, optional(wire.MetaLogLevel, logLevel))))
}

func (b builder) resultMeta() field {
	return optional("_meta", object(b.since(stateless, optional(wire.MetaServerInfo, b.implementation()))))
}
