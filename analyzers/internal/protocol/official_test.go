package protocol_test

import (
	"bytes"
	"encoding/json"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/mcpvigil/mcpvigil/analyzers/internal/protocol/shape"
	"github.com/mcpvigil/mcpvigil/internal/dev/mcptest"
	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
	"github.com/mcpvigil/mcpvigil/record"
)

// official is one revision's schema, less what rules of their own judge.
type official struct {
	definitions map[string]any
	compiler    *jsonschema.Compiler
	base        string
}

func loadOfficial(t *testing.T, revision record.Revision) *official {
	text, err := os.ReadFile(mcptest.Data(t, "mcp-schema", string(revision), "schema.json"))
	if err != nil {
		t.Fatal(err)
	}
	var document map[string]any
	if err := json.Unmarshal(text, &document); err != nil {
		t.Fatal(err)
	}
	o := &official{compiler: jsonschema.NewCompiler(), base: "$defs"}
	if document[o.base] == nil {
		o.base = "definitions"
	}
	o.definitions = document[o.base].(map[string]any)
	member := func(name string, path ...string) map[string]any {
		at, _ := o.definitions[name].(map[string]any)
		for _, step := range path {
			at, _ = at[step].(map[string]any)
		}
		return at
	}
	// The generator of these schemas lost fractions and null; their TypeScript source has both.
	if o.definitions["JSONValue"] != nil {
		o.definitions["JSONValue"] = map[string]any{}
	}
	if answers := member("ElicitResult", "properties", "content", "additionalProperties"); answers["type"] != nil {
		answers["type"] = []any{"string", "number", "boolean"}
	} else if answers != nil {
		answers["anyOf"] = append(answers["anyOf"].([]any), map[string]any{"type": "number"})
	}
	for name := range o.definitions {
		definition := member(name)
		for _, own := range []string{"resultType", "ttlMs", "cacheScope"} {
			delete(member(name, "properties"), own)
		}
		required, _ := definition["required"].([]any)
		definition["required"] = append([]any{}, slices.DeleteFunc(required, func(member any) bool {
			return slices.Contains([]any{"resultType", "ttlMs", "cacheScope", wire.MetaProtocolVersion, wire.MetaClientCapabilities}, member) ||
				(member == "_meta" && strings.HasSuffix(name, "Params"))
		})...)
	}
	// Within a schema, protocol/invalid-schema is the judge.
	for _, name := range []string{"inputSchema", "outputSchema"} {
		for _, keyword := range []string{"$schema", "properties", "required"} {
			delete(member("Tool", "properties", name, "properties"), keyword)
		}
	}
	if err := o.compiler.AddResource("mcp.json", document); err != nil {
		t.Fatal(err)
	}
	return o
}

func (o *official) resolve(schema any) map[string]any {
	s, _ := schema.(map[string]any)
	if ref, named := s["$ref"].(string); named {
		return o.resolve(o.definitions[filepath.Base(ref)])
	}
	return s
}

// generate makes a value that fits the schema.
func (o *official) generate(random *rand.Rand, schema any) any {
	s := o.resolve(schema)
	pick := func(list any) any { return list.([]any)[random.IntN(len(list.([]any)))] }
	kind := s["type"]
	if kinds, several := kind.([]any); several {
		kind = pick(kinds)
	}
	switch {
	case s["const"] != nil:
		return s["const"]
	case s["enum"] != nil:
		return pick(s["enum"])
	case s["anyOf"] != nil:
		return o.generate(random, pick(s["anyOf"]))
	case kind == "array":
		return []any{o.generate(random, s["items"]), o.generate(random, s["items"])}[:random.IntN(3)]
	case kind != "object" && s["allOf"] == nil:
		return map[any]any{"string": "a:text", "integer": 1.0, "number": 0.5, "boolean": true}[kind]
	}
	object := map[string]any{}
	parts, _ := s["allOf"].([]any)
	for _, part := range parts {
		maps.Copy(object, o.generate(random, part).(map[string]any))
	}
	properties, _ := s["properties"].(map[string]any)
	required, _ := s["required"].([]any)
	for _, name := range slices.Sorted(maps.Keys(properties)) {
		if slices.Contains(required, any(name)) || random.IntN(3) > 0 {
			object[name] = o.generate(random, properties[name])
		}
	}
	if extra, _ := s["additionalProperties"].(map[string]any); len(extra) > 0 {
		object["key"] = o.generate(random, extra)
	}
	return object
}

// mutate drops or replaces one value somewhere below the root.
func mutate(random *rand.Rand, value any) (changed bool) {
	others := []any{nil, "a:other", 2.0, 1.5, -1.0, false, []any{}, []any{1.0}, map[string]any{}}
	other := others[random.IntN(len(others))]
	switch container := value.(type) {
	case map[string]any:
		names := slices.Sorted(maps.Keys(container))
		if len(names) == 0 {
			return false
		}
		name := names[random.IntN(len(names))]
		switch {
		case random.IntN(5) > 0 && mutate(random, container[name]):
		case random.IntN(3) == 0:
			delete(container, name)
		default:
			container[name] = other
		}
		return true
	case []any:
		if len(container) > 0 && (random.IntN(5) == 0 || !mutate(random, container[0])) {
			container[0] = other
		}
		return len(container) > 0
	}
	return false
}

// pair is a place in the official schema, and our check for it.
type pair struct {
	pointer string
	schema  any
	check   func(wire.Value) *shape.Fault
}

func (o *official) pairs(t *testing.T, table *shape.Table) (pairs []pair) {
	definition := func(kind record.Kind, item wire.Value) *shape.Fault {
		if fault := table.Definitions[kind].Check(item); fault != nil || kind != record.KindTool {
			return fault
		}
		return table.ToolSchemas.Check(item)
	}
	withItems := func(result *shape.Shape, method string) func(wire.Value) *shape.Fault {
		list := map[string]struct {
			member string
			kind   record.Kind
		}{
			"tools/list": {"tools", record.KindTool}, "prompts/list": {"prompts", record.KindPrompt},
			"resources/list": {"resources", record.KindResource}, "resources/templates/list": {"resourceTemplates", record.KindTemplate},
		}[method]
		return func(v wire.Value) *shape.Fault {
			for item := range v.Get(list.member).Items() {
				if fault := definition(list.kind, item); fault != nil {
					return fault
				}
			}
			return result.Check(v)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(o.definitions)) {
		properties, _ := o.resolve(o.definitions[name])["properties"].(map[string]any)
		method, _ := o.resolve(properties["method"])["const"].(string)
		ours := table.Methods[method]
		if ours == nil {
			if method != "" && table.InputRequired == nil {
				t.Errorf("we lack %s", method)
			}
			continue
		}
		pairs = append(pairs, pair{name + "/properties/params", properties["params"], ours.Params.Check})
		if result := strings.TrimSuffix(name, "Request") + "Result"; o.definitions[result] != nil {
			pairs = append(pairs, pair{result, o.definitions[result], withItems(ours.Result, method)})
		}
	}
	for name, ours := range map[string]*shape.Shape{"InputRequiredResult": table.InputRequired, "CreateTaskResult": table.Task} {
		if o.definitions[name] != nil {
			pairs = append(pairs, pair{name, o.definitions[name], ours.Check})
		}
	}
	return pairs
}

func TestShapesAgreeWithTheOfficialSchemas(t *testing.T) {
	const tries = 200
	for _, revision := range record.Revisions() {
		t.Run(string(revision), func(t *testing.T) {
			o, verdicts := loadOfficial(t, revision), map[bool]int{}
			for _, p := range o.pairs(t, shape.For(revision)) {
				compiled := o.compiler.MustCompile("mcp.json#/" + o.base + "/" + p.pointer)
				random := rand.New(rand.NewPCG(1, uint64(len(p.pointer))))
				for try := range tries {
					value := o.generate(random, p.schema)
					if try%5 > 0 {
						mutate(random, value)
					}
					text, _ := json.Marshal(value)
					parsed, _ := wire.Parse(text)
					theirs, ours := compiled.Validate(value), p.check(parsed)
					if verdicts[theirs == nil]++; (theirs == nil) != (ours == nil) {
						t.Errorf("%s: on %s\nthe schema says %v\nwe say %+v", p.pointer, text, theirs, ours)
						break
					}
				}
			}
			t.Logf("%d valid and %d invalid values", verdicts[true], verdicts[false])
			if verdicts[true] < tries || verdicts[false] < tries {
				t.Error("too few values of one verdict")
			}
		})
	}
}

func TestOfficialExamplesDrawNoMustFinding(t *testing.T) {
	o, judged := loadOfficial(t, revE), 0
	paths, _ := filepath.Glob(mcptest.Data(t, "mcp-schema", string(revE), "examples", "*", "*.json"))
	methodOf := func(name string) string {
		properties, _ := o.resolve(o.definitions[name])["properties"].(map[string]any)
		method, _ := o.resolve(properties["method"])["const"].(string)
		if shape.For(revE).Methods[method] == nil {
			return ""
		}
		return method
	}
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		example, name := string(bytes.TrimSpace(text)), filepath.Base(filepath.Dir(path))
		if strings.HasSuffix(name, "ResultResponse") {
			response, _ := wire.Parse(text)
			example, name = string(response.Get("result").Raw()), strings.TrimSuffix(name, "Response")
		}
		if whole := strings.TrimSuffix(name, "Params"); whole != name && methodOf(whole) != "" {
			id := map[bool]string{true: `"id":1,`}[strings.HasSuffix(whole, "Request")]
			example, name = rpc(id+`"method":"`+methodOf(whole)+`","params":`+example), whole
		}
		members := example[1 : len(example)-1]
		capable := meta(`{"elicitation":{"form":{},"url":{}},"sampling":{"tools":{},"context":{}},"roots":{}}`)
		var s step
		switch answers := methodOf(strings.TrimSuffix(name, "Result") + "Request"); {
		case methodOf(name) != "":
			if s = raw(revE, example, ""); strings.HasSuffix(name, "Notification") && name != "CancelledNotification" {
				s.From = server
			}
		case answers != "":
			s = call(revE, answers, capable+`,"name":"t","uri":"a:b","notifications":{},"ref":{"type":"ref/prompt","name":"p"},"argument":{"name":"a","value":""}`, members)
		case name == "InputRequiredResult":
			s = call(revE, "tools/call", `"name":"t",`+capable, members)
		case name == "Tool":
			s = listed(revE, example)
		case strings.HasSuffix(name, "Content") && !strings.HasPrefix(name, "Tool"), name == "ResourceLink", name == "EmbeddedResource":
			s = called(revE, done+`,"content":[`+example+`]`)
		default:
			continue
		}
		judged++
		for _, f := range judge(t, of(s)) {
			// This example lacks the hints that its own schema, ReadResourceResult, requires.
			flawed := filepath.Base(path) == "read-resource-result-response.json" && f.Rule == "protocol/cache-hints"
			if f.Level == record.LevelMust && !flawed {
				t.Errorf("%s/%s: %s", name, filepath.Base(path), f.Message)
			}
		}
	}
	if t.Logf("%d of %d examples are messages or their parts", judged, len(paths)); judged < 50 {
		t.Error("too few examples were judged")
	}
}
