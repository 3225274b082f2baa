package schema

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
)

func document(t *testing.T, text string) wire.Value {
	t.Helper()
	root, err := wire.Parse([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return root
}

func TestWalkVisitsEachSubschemaOnce(t *testing.T) {
	root := document(t, `{
		"properties":{"a":{"properties":{"items":true}},"b":{"items":[{"properties":{"c":{"$ref":"#/components/x"}}}]},"skip":{"not":{}}},
		"default":{"properties":{"data":{}}},
		"dependencies":{"a":["b"],"b":{"$ref":"#"}},
		"$defs":{"d":{"contains":{"$ref":"#/$defs/d"}}},
		"components":{"x":{"anyOf":[{"$ref":"#/components/x"}]},"unused":{}}}`)
	var got []string
	Walk(root, func(s Subschema) bool {
		got = append(got, fmt.Sprintf("%s %s %v %v", s.Pointer(), s.Name, s.Path, s.Partial))
		return s.Name != "skip"
	})
	want := []string{
		"  [] false",
		"/properties/a a [a] false",
		"/properties/a/properties/items items [a items] false",
		"/properties/b b [b] false",
		"/properties/b/items/0 b [] false",
		"/properties/b/items/0/properties/c c [] false",
		"/properties/skip skip [skip] false",
		"/dependencies/b  [] true",
		"/$defs/d d [] false",
		"/$defs/d/contains d [] true",
		"/components/x c [] false",
		"/components/x/anyOf/0 c [] true",
	}
	if !slices.Equal(got, want) {
		t.Errorf("visited\n%s", strings.Join(got, "\n"))
	}
}

func TestResolve(t *testing.T) {
	root := document(t, `{"$defs":{"a/b~":1,"c d":2,"list":[3,4]}}`)
	for reference, want := range map[string]string{
		"#": string(root.Raw()), "#/$defs/a~1b~0": "1", "#/$defs/c%20d": "2", "#/$defs/list/1": "4",
		"#/$defs/list/2": "", "#/$defs/list/-1": "", "#/$defs/list/x": "", "#/$defs/none": "", "#anchor": "", "other.json#/$defs/list": "", "#/%": "",
	} {
		if got := string(Resolve(root, reference).Raw()); got != want {
			t.Errorf("%s leads to %q, want %q", reference, got, want)
		}
	}
}

func TestAlternatives(t *testing.T) {
	root := document(t, `{"$ref":"#/$defs/a","$defs":{"a":{"oneOf":[{"const":1},{"allOf":[{"const":2}]}]}}}`)
	got := Alternatives(root, root)
	if len(got) != 2 || len(got[0]) != 3 || len(got[1]) != 4 || string(got[1][3].Raw()) != `{"const":2}` {
		t.Errorf("got %v", got)
	}
	loop := document(t, `{"anyOf":[{"$ref":"#"},{"$ref":"#"}]}`)
	if got := Alternatives(loop, loop); len(got) == 0 || len(got) > maxBranches || len(got[0]) > maxParts {
		t.Errorf("a loop gave %d alternatives", len(got))
	}
}
