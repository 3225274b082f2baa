package wire

import (
	"encoding/json"
	"errors"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"
)

func mustParse(t *testing.T, source string) Value {
	t.Helper()
	v, err := Parse([]byte(source))
	if err != nil {
		t.Fatalf("Parse(%q): %v", source, err)
	}
	return v
}

func TestLookupsKeepTheOriginalBytes(t *testing.T) {
	v := mustParse(t, ` { "id" : 9007199254740993, "a":1, "\u0061":[ false , "x\ny" ], "ok":true}`)
	if got := string(v.Get("id").Raw()); got != "9007199254740993" {
		t.Errorf("id = %s", got)
	}
	if got := string(v.Get("a").Raw()); got != `[ false , "x\ny" ]` {
		t.Errorf("the last duplicate = %s", got)
	}
	items := slices.Collect(v.Get("a").Items())
	if items[0].Kind() != Bool || items[0].True() || items[1].Text() != "x\ny" || !v.Get("ok").True() {
		t.Errorf("scalars misread: %v %q", items[0].Kind(), items[1].Text())
	}
	if v.Get("no").Get("such").Exists() {
		t.Error("a missing member exists")
	}
}

func TestPointersLocateEveryString(t *testing.T) {
	var got []string
	for s := range mustParse(t, `{"a/b":[1,{"c~":"x"},"y"],"d":"z"}`).Strings() {
		got = append(got, s.Pointer())
	}
	want := []string{"/a~1b", "/a~1b/1/c~0", "/a~1b/1/c~0", "/a~1b/2", "/d", "/d"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestBrokenJSONIsLocated(t *testing.T) {
	for source, offset := range map[string]int{``: 0, `{"a":`: 5, `{"a":x}`: 5, `{} {}`: 3} {
		_, err := Parse([]byte(source))
		if syntax, ok := errors.AsType[*SyntaxError](err); !ok || syntax.Offset != offset {
			t.Errorf("Parse(%q) = %v, want an error at %d", source, err, offset)
		}
	}
}

func TestIDKeysKeepTheirType(t *testing.T) {
	if IDKey(mustParse(t, `1`)) == IDKey(mustParse(t, `"1"`)) {
		t.Error(`1 and "1" share a key`)
	}
	if IDKey(mustParse(t, `"\u0061"`)) != IDKey(mustParse(t, `"a"`)) {
		t.Error("one string has two keys")
	}
}

func FuzzParseAgreesWithTheStandardLibrary(f *testing.F) {
	for _, seed := range []string{`{"a":[1,"b",{"c":null}]}`, `"\ud800"`, "\"\xff\"", `[1,]`, `{"a":1,"a":2}`} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, raw []byte) {
		v, err := Parse(raw)
		if (err == nil) != json.Valid(raw) {
			t.Fatalf("Parse(%q) = %v, json.Valid = %v", raw, err, json.Valid(raw))
		}
		agreesInContent(t, v)
	})
}

func agreesInContent(t *testing.T, v Value) {
	if v.Exists() && !json.Valid(v.Raw()) {
		t.Fatalf("the value at %s is cut wrongly: %q", v.Pointer(), v.Raw())
	}
	// Without an escape, invalid UTF-8 is left as it is.
	var text string
	if v.Kind() == String && (utf8.Valid(v.Raw()) || slices.Contains(v.Raw(), '\\')) && (json.Unmarshal(v.Raw(), &text) != nil || text != v.Text()) {
		t.Fatalf("%q reads as %q, want %q", v.Raw(), v.Text(), text)
	}
	for name, value := range v.Members() {
		agreesInContent(t, name)
		agreesInContent(t, value)
	}
	for item := range v.Items() {
		agreesInContent(t, item)
	}
}

func TestDamagedDocumentsAgreeWithTheStandardLibrary(t *testing.T) {
	const sound = ` {"a" : [1,-0.5e+10,0,"a longer string ! # \" \\ \/ \n \u00e9\ud83d\ude00 é",true,false,null,{},[ ]],"\tb":{"c":[[]]}} `
	const bytes = "{}[]\",:\\ \n\x00\x1f\x7f\xa2\xdc\xff!#-+.0159eEutfn"
	random := rand.New(rand.NewPCG(1, 2))
	for range 50_000 {
		raw := []byte(sound)
		for range 1 + random.IntN(2) {
			at := random.IntN(len(raw))
			raw = slices.Replace(raw, at, at+random.IntN(2), []byte{bytes[random.IntN(len(bytes))]}[:random.IntN(2)]...)
		}
		v, err := Parse(raw)
		if (err == nil) != json.Valid(raw) {
			t.Fatalf("Parse(%q) = %v", raw, err)
		}
		agreesInContent(t, v)
	}
	for _, depth := range []int{maxDepth, maxDepth + 1} {
		raw := []byte(strings.Repeat("[", depth) + strings.Repeat("]", depth))
		if _, err := Parse(raw); (err == nil) != json.Valid(raw) {
			t.Errorf("at a depth of %d: %v", depth, err)
		}
	}
}
