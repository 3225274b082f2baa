package args

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/mcpvigil/mcpvigil/internal/dev/mcptest"
	"github.com/mcpvigil/mcpvigil/internal/mcp/schema"
	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
)

var generator = Generator{Word: "mcpvigilbcdf", ListenerHost: "127.0.0.1", ListenerPort: "4000"}

func parse(t testing.TB, text []byte) wire.Value {
	t.Helper()
	value, err := wire.Parse(text)
	if err != nil {
		t.Fatal(err)
	}
	return value
}

var hardSchemas = []string{
	`{"type":"integer","exclusiveMinimum":10,"maximum":30,"multipleOf":7}`,
	`{"type":"number","exclusiveMinimum":0,"exclusiveMaximum":1}`,
	`{"type":["null","string"],"minLength":40}`,
	`{"type":"string","maxLength":3}`,
	`{"type":"string","pattern":"^[A-Z]{2}-\\d{4}(?:-[a-f]+)?$"}`,
	`{"type":"string","pattern":"^\\d+$","minLength":12,"maxLength":12}`,
	`{"type":"array","items":{"enum":["a","b","c"]},"minItems":3,"uniqueItems":true}`,
	`{"type":"array","prefixItems":[{"type":"boolean"},{"const":5}]}`,
	`{"allOf":[{"required":["a"],"properties":{"a":{"type":"integer"}}},{"required":["b"]}]}`,
	`{"type":"object","minProperties":1,"additionalProperties":{"type":"integer"}}`,
	`{"anyOf":[{"type":"null"},{"$ref":"#/$defs/tree"}]}`,
}

func wrapped(field string) []byte {
	return []byte(`{"type":"object","required":["x"],"properties":{"x":` + field + `},"$defs":{"tree":{"type":"object","required":["name"],
		"properties":{"name":{"type":"string"},"children":{"type":"array","items":{"$ref":"#/$defs/tree"}}}}}}`)
}

func TestBuiltArgumentsFitTheirSchema(t *testing.T) {
	for _, field := range hardSchemas {
		source := parse(t, wrapped(field))
		for variant := range 4 {
			g := generator
			g.Variant, g.Optional, g.Risk = variant, variant == 1, Risk(max(0, variant-1))
			built := Encode(g.Arguments(Shapes(source)))
			if verdict := schema.Compile(source).Validate(parse(t, built)); verdict.Status != schema.Valid {
				t.Errorf("%s gave %s: %s", field, built, verdict.Reason)
			}
		}
	}
}

func TestArgumentsForRealToolsFitAndNameNoThirdParty(t *testing.T) {
	files, _ := filepath.Glob(mcptest.Data(t, "catalogs", "*.json"))
	address, tools, misfits := regexp.MustCompile(`https?://[^/"]*`), 0, 0
	for _, file := range files {
		content, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		for tool := range parse(t, content).Get("tools").Items() {
			source := tool.Get("inputSchema")
			built := generator.Arguments(Shapes(source))
			if tools++; schema.Compile(source).Validate(parse(t, Encode(built))).Status == schema.Invalid {
				misfits++
				t.Logf("%s %s: %.200s", filepath.Base(file), tool.Get("name").Text(), Encode(built))
			}
			fields, _ := generator.Fields(Shapes(source), built)
			for _, field := range fields {
				if found := address.Find(Encode(field.Value)); found != nil && string(found) != "http://127.0.0.1:4000" && len(field.Shape.Choices()) == 0 {
					t.Errorf("%s %s names %s", filepath.Base(file), tool.Get("name").Text(), found)
				}
			}
		}
	}
	if t.Logf("%d of %d tools got valid arguments", tools-misfits, tools); tools == 0 || misfits*100 > tools {
		t.Error("more than 1% did not")
	}
}

func TestFieldsAreFoundAtAnyDepthAndInEveryBranch(t *testing.T) {
	source := parse(t, wrapped(`{"oneOf":[{"type":"string"},{"$ref":"#/$defs/tree"}]}`))
	fields, whole := generator.Fields(Shapes(source), Decode([]byte(`{"x":"real","extra":{"deep":"kept"}}`)))
	var texts []string
	for _, field := range fields {
		if TypeOf(field.Value) == "string" {
			texts = append(texts, field.Path.Pointer())
		}
		if kept, _ := Get(field.Arguments, Path{"extra", "deep"}); kept != "kept" {
			t.Errorf("%s lost the rest of the call", field.Path.Pointer())
		}
		if verdict := schema.Compile(source).Validate(parse(t, Encode(field.Arguments))); verdict.Status != schema.Valid {
			t.Errorf("%s: %s", Encode(field.Arguments), verdict.Reason)
		}
	}
	if want := []string{"/x", "/x/name", "/extra/deep", "/x/children/0/name"}; !whole || !slices.Equal(texts, want) {
		t.Errorf("got %v, want %v", texts, want)
	}
}

func TestSetKeepsDigitsAndTheOriginal(t *testing.T) {
	const original = `{"id":9007199254740993,"list":["a","b"]}`
	value := Decode([]byte(original))
	if got := string(Encode(Remove(Set(value, Path{"list", "1"}, "c"), Path{"list", "0"}))); got != `{"id":9007199254740993,"list":["c"]}` || string(Encode(value)) != original {
		t.Errorf("%s from %s", got, Encode(value))
	}
}

func TestShrinkKeepsOnlyTheCause(t *testing.T) {
	value := Decode([]byte(`{"a":1,"b":{"c":[true,"` + strings.Repeat("x", 60) + `!"],"d":"e"}}`))
	shrunk := Shrink(value, 100, func(Path) bool { return true }, func(value any) bool { return strings.Contains(string(Encode(value)), "!") })
	if got := string(Encode(shrunk)); got != `{"b":{"c":["xxxxxxxxxxxxxxx!"]}}` {
		t.Error(got)
	}
}

func FuzzAnySchemaGivesBoundedArguments(f *testing.F) {
	for _, field := range append(hardSchemas, `{"$ref":"#"}`, `{"allOf":[{"$ref":"#/properties/x"}]}`, `{"type":"array","minItems":1e9}`,
		`{"minLength":1e12,"pattern":"((a{999}){1})*"}`, `{"type":"number","minimum":1e308,"multipleOf":1e-308}`) {
		f.Add(wrapped(field))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		source, _ := wire.Parse(text)
		built := generator.Arguments(Shapes(source))
		fields, _ := generator.Fields(Shapes(source), built)
		if len(Encode(built)) > 8<<20 || len(fields) > MaxFields+1 {
			t.Errorf("%d bytes, %d fields", len(Encode(built)), len(fields))
		}
		for _, field := range fields[:min(len(fields), 5)] {
			Mutations(field, Reads, "word", rand.New(rand.NewPCG(1, 2)))
		}
		var memory Memory
		memory.Learn("list_things", string(text))
		memory.LearnCreated("create_thing", string(text), "word")
		memory.About("delete_thing").For("id", ID)
	})
}
