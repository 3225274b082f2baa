package schema

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
)

// generator draws from few names and numbers, so that values often meet the edges of schemas.
type generator struct{ *rand.Rand }

func (g generator) pick(options ...string) string { return options[g.IntN(len(options))] }

func (g generator) number() string {
	return g.pick("0", "-0", "1", "1.0", "2", "1e0", "2.5", "0.1", "-3", "1e-350", "9007199254740992", "9007199254740993", "1.0000000000000000001")
}

func (g generator) object(member func() string) string {
	var members []string
	for _, name := range []string{"a", `\u0062`, "cc"} {
		if g.IntN(2) == 0 {
			members = append(members, `"`+name+`":`+member())
		}
	}
	return "{" + strings.Join(members, ",") + "}"
}

func (g generator) array(least int, item func() string) string {
	var items []string
	for range least + g.IntN(3) {
		items = append(items, item())
	}
	return "[" + strings.Join(items, ",") + "]"
}

func (g generator) value(depth int) string {
	below := func() string { return g.value(depth - 1) }
	switch choice := g.IntN(6); {
	case depth > 0 && choice < 2:
		return g.object(below)
	case depth > 0 && choice == 2:
		return g.array(0, below)
	case choice == 3:
		return g.number()
	}
	return g.pick("null", "true", "false", `""`, `"a"`, `"\u0061"`, `"ab"`, `"é"`, `"😀"`, `"1"`)
}

func (g generator) schema(depth int) string {
	if depth < 0 {
		return g.pick("true", "false", "{}", `{"type":"string"}`, `{"$ref":"#/definitions/shared"}`)
	}
	sub := func() string { return g.schema(depth - 1) }
	value := func() string { return g.value(1) }
	keywords := []struct {
		names string
		value func() string
	}{
		{"type", func() string {
			return g.pick(`"object"`, `"array"`, `"string"`, `"integer"`, `"number"`, `["boolean","null","integer"]`)
		}},
		{"const", value},
		{"enum", func() string { return g.array(1, value) }},
		{"minimum maximum exclusiveMinimum exclusiveMaximum", g.number},
		{"minLength maxLength minItems maxItems minProperties maxProperties", func() string { return g.pick("0", "1", "2") }},
		{"pattern", func() string { return g.pick(`"^a"`, `"^.$"`, `"b$"`) }},
		{"required", func() string { return g.pick(`["a"]`, `["b","cc"]`) }},
		{"properties", func() string { return g.object(sub) }},
		{"properties patternProperties", func() string { return g.object(sub) }},
		{"items additionalProperties propertyNames not additionalItems", sub},
		{"if then else", sub},
		{"allOf anyOf oneOf prefixItems items", func() string { return g.array(1, sub) }},
		{"contains unevaluatedProperties", sub},
		{"$ref", func() string { return `"#/definitions/shared"` }},
	}
	var members []string
	for range 1 + g.IntN(3) {
		keyword := keywords[g.IntN(len(keywords))]
		name := g.pick(strings.Fields(keyword.names)...)
		if members = append(members, fmt.Sprintf("%q:%s", name, keyword.value())); name == "if" {
			members = append(members, `"then":`+sub(), `"else":`+sub())
		}
	}
	return "{" + strings.Join(members, ",") + "}"
}

func TestTheWalkAgreesWithTheLibrary(t *testing.T) {
	g := generator{rand.New(rand.NewPCG(1, 2))}
	answers := map[answer]int{}
	for range 1500 {
		dialect := g.pick("https://json-schema.org/draft/2020-12/schema", "http://json-schema.org/draft-07/schema#")
		source := fmt.Sprintf(`{"$schema":%q,"definitions":{"shared":{"type":["object","integer"],"properties":{"a":{"$ref":"#"}}}},%s`, dialect, g.schema(2)[1:])
		s := Compile(parse(t, source))
		if s.Result.Status != Valid {
			continue
		}
		for range 30 {
			value := parse(t, g.value(2))
			w := validator{budget: walkBudget}
			got := w.check(s.root, value)
			answers[got]++
			if want := s.validateWithLibrary(value); got != unsure && got != answerOf(want.Status == Valid) {
				t.Fatalf("schema %s\nvalue %s\nthe walk says %d, the library %+v", source, value.Raw(), got, want)
			}
		}
	}
	if answers[yes] < 5000 || answers[no] < 5000 {
		t.Errorf("too few of the cases were decided: %v", answers)
	}
}

func FuzzCompileAndValidate(f *testing.F) {
	f.Add(orderSchema, order)
	f.Add(`{"dependentSchemas":{"a":{"$ref":"#"}}}`, `{"a":1}`)
	f.Add(`{"patternProperties":{"(?=a)":false},"multipleOf":0.1}`, `{"a":1e400}`)
	f.Fuzz(func(t *testing.T, source, instance string) {
		definition, schemaErr := wire.Parse([]byte(source))
		value, valueErr := wire.Parse([]byte(instance))
		if schemaErr != nil || valueErr != nil {
			return
		}
		if got := Compile(definition).Validate(value); got.Status != Valid && got.Reason == "" {
			t.Errorf("status %d has no reason", got.Status)
		}
	})
}
