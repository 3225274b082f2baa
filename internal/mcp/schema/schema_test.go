package schema

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
)

func parse(t testing.TB, source string) wire.Value {
	t.Helper()
	v, err := wire.Parse([]byte(source))
	if err != nil {
		t.Fatalf("%.200s: %v", source, err)
	}
	return v
}

// doubling is a schema whose definitions each apply the next one twice, under wrap.
func doubling(levels int, wrap, last string) string {
	var defs []string
	for i := range levels {
		next := fmt.Sprintf(wrap, fmt.Sprintf(`{"$ref":"#/$defs/d%d"}`, i+1))
		defs = append(defs, fmt.Sprintf(`"d%d":{"allOf":[%s,%s]}`, i, next, next))
	}
	return fmt.Sprintf(`{"$ref":"#/$defs/d0","$defs":{%s,"d%d":%s}}`, strings.Join(defs, ","), levels, last)
}

func nested(open, middle, end string, depth int) string {
	return strings.Repeat(open, depth) + middle + strings.Repeat(end, depth)
}

func TestCompile(t *testing.T) {
	for name, c := range map[string]struct {
		schema  string
		status  Status
		pointer string
	}{
		"plain":            {`{"type":"object","properties":{"a":true}}`, Valid, ""},
		"recursive":        {`{"properties":{"child":{"$ref":"#"}}}`, Valid, ""},
		"lookahead":        {`{"pattern":"^(?!x)(?<=a)\\1[^]$"}`, Valid, ""},
		"draft-07 tuple":   {`{"$schema":"http://json-schema.org/draft-07/schema#","items":[{}]}`, Valid, ""},
		"unknown type":     {`{"properties":{"a":{"type":"str"}}}`, Invalid, "/properties/a/type"},
		"required as flag": {`{"properties":{"a":{"required":true}}}`, Invalid, "/properties/a/required"},
		"broken pattern":   {`{"pattern":"(a"}`, Invalid, "/pattern"},
		"dangling":         {`{"$ref":"#/$defs/gone"}`, Invalid, ""},
		"not an object":    {`"object"`, Invalid, ""},
		"unknown dialect":  {`{"$schema":"https://example.invalid/dialect"}`, NotAnalysed, ""},
		"loop":             {`{"anyOf":[{"$ref":"#"}]}`, NotAnalysed, ""},
		"dynamic":          {`{"$dynamicAnchor":"a","items":{"$dynamicRef":"#a"}}`, NotAnalysed, ""},
		"exponential":      {doubling(60, "%s", "{}"), NotAnalysed, ""},
		"deep":             {nested(`{"items":`, "{}", "}", 5000), NotAnalysed, ""},
		"wide":             {`{"anyOf":[` + strings.Repeat("{},", 50_000) + `{}]}`, NotAnalysed, ""},
		"long name":        {`{"properties":{"` + strings.Repeat("a", 9000) + `":{}}}`, NotAnalysed, ""},
		"huge number":      {`{"maximum":1e999999999}`, NotAnalysed, ""},
	} {
		got := Compile(parse(t, c.schema)).Result
		if got.Status != c.status || got.At.Pointer() != c.pointer || (got.Reason == "") != (c.status == Valid) {
			t.Errorf("%s: status %d at %q (%s), want %d at %q", name, got.Status, got.At.Pointer(), got.Reason, c.status, c.pointer)
		}
	}
}

func TestAnUnnamedOlderDialectIsStillRead(t *testing.T) {
	s := Compile(parse(t, `{"items":[{"type":"string"}]}`))
	if s.Result.Status != Valid || s.Outdated.Status != Invalid || s.Validate(parse(t, `[1]`)).Status != Invalid {
		t.Errorf("result %+v, outdated %+v", s.Result, s.Outdated)
	}
}

func TestNothingIsFetched(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a reference was fetched") }))
	defer server.Close()
	file := filepath.Join(t.TempDir(), "schema.json")
	if err := os.WriteFile(file, []byte(`{}`), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, address := range []string{server.URL, "file:///" + strings.TrimPrefix(filepath.ToSlash(file), "/"), filepath.ToSlash(file), "other.json"} {
		for _, keyword := range []string{"$ref", "$schema"} {
			if got := Compile(parse(t, fmt.Sprintf(`{%q:%q}`, keyword, address))).Result; got.Status != NotAnalysed {
				t.Errorf("%s %s: %+v", keyword, address, got)
			}
		}
	}
}

func TestValidate(t *testing.T) {
	const redacted = `"[REDACTED:email:0123456789ab]"`
	for name, c := range map[string]struct {
		schema, value string
		status        Status
		where         string // pointer and keyword
	}{
		"type":                  {`{"properties":{"a":{"items":{"type":"string"}}}}`, `{"a":["x",1]}`, Invalid, "/a/1 type"},
		"nullable":              {`{"anyOf":[{"required":["a"],"type":"object"},{"type":"null"}]}`, `{}`, Invalid, " required"},
		"whole float":           {`{"type":"integer"}`, `1.0`, Valid, " "},
		"beyond float64":        {`{"maximum":9007199254740992}`, `9007199254740993`, Invalid, " maximum"},
		"format":                {`{"$schema":"http://json-schema.org/draft-07/schema#","format":"email","uniqueItems":true}`, `"x"`, Valid, " "},
		"unusual keyword":       {`{"uniqueItems":true}`, `[1,1.0]`, Invalid, " uniqueItems"},
		"last duplicate wins":   {`{"properties":{"a":{"type":"string"}}}`, `{"a":1,"a":"x"}`, Valid, " "},
		"unicode escape":        {`{"pattern":"^[\\u0041-\\u005a]+$"}`, `"abc"`, Invalid, " pattern"},
		"unicode space":         {`{"pattern":"^\\s$"}`, `"\u00a0"`, NotAnalysed, " "},
		"lookahead":             {`{"not":{"pattern":"(?=a)"}}`, `"b"`, NotAnalysed, " "},
		"beside a lookahead":    {`{"items":{"type":"string","pattern":"(?=a)"}}`, `["b",1]`, Invalid, "/1 type"},
		"placeholder":           {`{"items":{"type":"integer"}}`, `[` + redacted + `]`, NotAnalysed, " "},
		"placeholder as a name": {`{"required":["a"],"additionalProperties":false}`, `{` + redacted + `:1}`, NotAnalysed, " "},
		"beside a placeholder":  {`{"items":{"type":"integer"}}`, `[` + redacted + `,true]`, Invalid, "/1 type"},
		"huge number":           {`{"multipleOf":3}`, `1e999999999`, NotAnalysed, " "},
		"deep":                  {`{"items":{"$ref":"#"}}`, nested("[", "", "]", 5000), NotAnalysed, " "},
		"exponential":           {doubling(60, `{"items":%s}`, "{}"), nested("[", "", "]", 61), NotAnalysed, " "},
		"exponential, unusual":  {doubling(60, `{"contains":%s}`, "{}"), nested("[", "", "]", 61), NotAnalysed, " "},
		"costly pattern":        {`{"pattern":"(a?){900}b"}`, `"` + strings.Repeat("a", 1<<20) + `"`, NotAnalysed, " "},
		"unusable schema":       {`{"type":1}`, `1`, NotAnalysed, " "},
	} {
		got := Compile(parse(t, c.schema)).Validate(parse(t, c.value))
		if where := got.At.Pointer() + " " + got.Keyword; got.Status != c.status || where != c.where {
			t.Errorf("%s: status %d at %q (%s), want %d at %q", name, got.Status, where, got.Reason, c.status, c.where)
		}
	}
}

const (
	orderSchema = `{"type":"object","required":["id","lines"],"additionalProperties":false,"properties":{
		"id":{"type":"string","minLength":1},"state":{"enum":["open","paid"]},"note":{"anyOf":[{"type":"string"},{"type":"null"}]},
		"lines":{"type":"array","items":{"$ref":"#/$defs/line"}}},
		"$defs":{"line":{"type":"object","required":["sku"],"properties":{"sku":{"type":"string"},"count":{"type":"integer","minimum":1},"price":{"type":"number"}}}}}`
	orderLine = `{"sku":"blue-widget-large","count":1,"price":12.5}`
)

var order = `{"id":"A-1001","state":"paid","note":null,"lines":[` + strings.Repeat(orderLine+",", 7) + orderLine + `]}`

func TestACommonValidValueCostsNoAllocation(t *testing.T) {
	s, value := Compile(parse(t, orderSchema)), parse(t, order)
	allocations := testing.AllocsPerRun(10, func() {
		if got := s.Validate(value); got.Status != Valid {
			t.Fatal(got.Reason)
		}
	})
	if allocations != 0 {
		t.Errorf("%v allocations", allocations)
	}
}

func BenchmarkValidate(b *testing.B) {
	s, value := Compile(parse(b, orderSchema)), parse(b, order)
	for name, validate := range map[string]func(wire.Value) Result{"walk": s.Validate, "library": s.validateWithLibrary} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				validate(value)
			}
		})
	}
}
