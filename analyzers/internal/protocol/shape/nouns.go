package shape

import "github.com/mcpvigil/mcpvigil/internal/mcp/wire"

func (b builder) meta() field  { return b.since(withElicitation, may("_meta", anyObject)) }
func (b builder) title() field { return b.since(withElicitation, may("title", text)) }

func (b builder) icons() field {
	icon := object(need("src", text), may("mimeType", text), may("sizes", texts), may("theme", word("dark", "light")))
	return b.since(withTasks, may("icons", arrayOf(icon)))
}

func (b builder) annotations() field {
	return may("annotations", object(may("audience", arrayOf(role)), may("priority", fraction),
		b.since(withElicitation, may("lastModified", text))))
}

func (b builder) named(fields ...field) *Shape {
	return object(need("name", text), b.title(), may("description", text), b.icons(), b.meta()).with(fields...)
}

func (b builder) implementation() *Shape {
	return object(need("name", text), need("version", text), b.title(), b.icons(),
		b.since(withTasks, may("description", text)), b.since(withTasks, may("websiteUrl", text)))
}

func (b builder) resource() *Shape {
	return b.named(need("uri", text), may("mimeType", text), may("size", integer), b.annotations())
}

func (b builder) template() *Shape {
	return b.named(need("uriTemplate", text), may("mimeType", text), b.annotations())
}

func (b builder) prompt() *Shape {
	argument := object(need("name", text), b.title(), may("description", text), may("required", boolean))
	return b.named(may("arguments", arrayOf(argument)))
}

func (b builder) tool() *Shape {
	hints := object(may("title", text), may("readOnlyHint", boolean), may("destructiveHint", boolean),
		may("idempotentHint", boolean), may("openWorldHint", boolean))
	execution := object(may("taskSupport", word("forbidden", "optional", "required")))
	return b.named(b.since(withAudio, may("annotations", hints)), b.legacy(b.since(withTasks, may("execution", execution))))
}

// toolSchemas is the part of a tool that holds its schemas.
func (b builder) toolSchemas() *Shape {
	root := object(need("type", word("object")))
	output := root
	if b.loose() {
		output = anyObject
	}
	return object(need("inputSchema", root), b.since(withElicitation, may("outputSchema", output)))
}

func (b builder) contents() *Shape {
	common := object(need("uri", text), may("mimeType", text), b.meta())
	return either(common.with(need("text", text)), common.with(need("blob", text)))
}

func (b builder) media() map[string]*Shape {
	binary := object(need("data", text), need("mimeType", text), b.annotations(), b.meta())
	variants := map[string]*Shape{"text": object(need("text", text), b.annotations(), b.meta()), "image": binary}
	if b.has(withAudio) {
		variants["audio"] = binary
	}
	return variants
}

func (b builder) content() *Shape {
	variants := b.media()
	variants["resource"] = object(need("resource", b.contents()), b.annotations(), b.meta())
	if b.has(withElicitation) {
		variants["resource_link"] = b.resource()
	}
	return tagged("type", variants)
}

func (b builder) toolOutput() *Shape {
	return object(need("content", arrayOf(b.content())), may("isError", boolean),
		when(b.has(withElicitation) && !b.loose(), may("structuredContent", anyObject)))
}

func (b builder) samplingMessage() *Shape {
	variants := b.media()
	if !b.has(withTasks) {
		return object(need("role", role), need("content", tagged("type", variants)))
	}
	variants["tool_use"] = object(need("id", text), need("name", text), need("input", anyObject), b.meta())
	variants["tool_result"] = b.toolOutput().with(need("toolUseId", text), b.meta())
	block := tagged("type", variants)
	return object(need("role", role), need("content", either(block, arrayOf(block))), b.meta())
}

func (b builder) samplingParams() *Shape {
	preferences := object(may("hints", arrayOf(object(may("name", text)))),
		may("costPriority", fraction), may("speedPriority", fraction), may("intelligencePriority", fraction))
	return object(need("messages", arrayOf(b.samplingMessage())), need("maxTokens", integer),
		may("includeContext", word("allServers", "none", "thisServer")), may("metadata", anyObject),
		may("modelPreferences", preferences), may("stopSequences", texts), may("systemPrompt", text), may("temperature", number),
		b.since(withTasks, may("tools", arrayOf(b.tool().with(b.toolSchemas().fields...)))),
		b.since(withTasks, may("toolChoice", object(may("mode", word("auto", "none", "required"))))))
}

func (b builder) samplingResult() *Shape {
	return b.samplingMessage().with(need("model", text), may("stopReason", text))
}

// formField is one property of an elicitation form, which must be flat.
func (b builder) formField() *Shape {
	labelled := func(kind *Shape, fields ...field) *Shape {
		return object(need("type", kind), may("title", text), may("description", text)).with(fields...)
	}
	preset := func(s *Shape) field { return b.since(withTasks, may("default", s)) }
	isText := word("string")
	choices := arrayOf(object(need("const", text), need("title", text)))
	variants := map[string]*Shape{
		"boolean": labelled(text, may("default", boolean)),
		"number":  labelled(text, may("minimum", number), may("maximum", number), preset(number)),
		"string": either(
			labelled(isText, may("format", word("date", "date-time", "email", "uri")),
				may("minLength", integer), may("maxLength", integer), preset(text)),
			labelled(isText, need("enum", texts), preset(text)),
			labelled(isText, need("oneOf", choices), preset(text))),
	}
	variants["integer"] = variants["number"]
	if b.has(withTasks) {
		items := either(object(need("type", isText), need("enum", texts)), object(need("anyOf", choices)))
		variants["array"] = labelled(text, need("items", items), may("minItems", integer), may("maxItems", integer), preset(texts))
	}
	return tagged("type", variants)
}

func (b builder) elicitParams(common *Shape) *Shape {
	form := common.with(need("message", text), b.since(withTasks, may("mode", word("form"))),
		need("requestedSchema", object(need("type", word("object")), need("properties", mapOf(b.formField())),
			may("required", texts), b.since(withTasks, may("$schema", text)))))
	if !b.has(withTasks) {
		return form
	}
	link := common.with(need("mode", word("url")), need("message", text), need("url", text), when(!b.loose(), need("elicitationId", text)))
	s := object(may("mode", word("form", "url")))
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
	return object(need("action", word("accept", "cancel", "decline")), may("content", mapOf(answer)))
}

func (b builder) rootsResult() *Shape {
	return object(need("roots", arrayOf(object(need("uri", text), may("name", text), b.meta()))))
}

func (b builder) task() *Shape {
	task := object(need("taskId", text), need("status", word("working", "input_required", "completed", "failed", "cancelled")),
		need("createdAt", text), need("lastUpdatedAt", text), may("statusMessage", text))
	if b.has(stateless) {
		return task.with(need("ttlMs", either(number, null)), may("pollIntervalMs", number))
	}
	return task.with(need("ttl", either(integer, null)), may("pollInterval", integer))
}

func flags(names ...string) *Shape {
	s := object()
	for _, name := range names {
		s.fields = append(s.fields, may(name, anyObject))
	}
	return s
}

func (b builder) capabilities(taskRequests *Shape, fields ...field) *Shape {
	tasks := flags("cancel", "list").with(may("requests", taskRequests))
	return object(may("experimental", mapOf(anyObject)), b.since(stateless, may("extensions", mapOf(anyObject))),
		b.legacy(b.since(withTasks, may("tasks", tasks)))).with(fields...)
}

func (b builder) clientCapabilities() *Shape {
	elicitation, sampling := anyObject, anyObject
	if b.has(withTasks) {
		elicitation, sampling = flags("form", "url"), flags("context", "tools")
	}
	return b.capabilities(object(may("elicitation", flags("create")), may("sampling", flags("createMessage"))),
		may("roots", object(b.legacy(may("listChanged", boolean)))), may("sampling", sampling),
		b.since(withElicitation, may("elicitation", elicitation)))
}

func (b builder) serverCapabilities() *Shape {
	changing := object(may("listChanged", boolean))
	return b.capabilities(object(may("tools", flags("call"))),
		may("tools", changing), may("prompts", changing), may("resources", changing.with(may("subscribe", boolean))),
		may("logging", anyObject), b.since(withAudio, may("completions", anyObject)))
}

func (b builder) requestMeta() field {
	return may("_meta", object(may("progressToken", id),
		b.since(stateless, may(wire.MetaProtocolVersion, text)),
		b.since(stateless, may(wire.MetaClientCapabilities, b.clientCapabilities())),
		b.since(stateless, may(wire.MetaClientInfo, b.implementation())),
		b.since(stateless, may(wire.MetaLogLevel, logLevel))))
}

func (b builder) resultMeta() field {
	return may("_meta", object(b.since(stateless, may(wire.MetaServerInfo, b.implementation()))))
}
