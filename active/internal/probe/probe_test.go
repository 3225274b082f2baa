package probe

import (
	"errors"
	"testing"

	"github.com/mcpvigil/mcpvigil/active/internal/client"
	"github.com/mcpvigil/mcpvigil/configs"
	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
)

func TestConsentHoldsHoweverACallIsWritten(t *testing.T) {
	s := &Scan{Config: Config{Consent: Consent{Calls: configs.CallsReadOnly}}}
	reader, _ := wire.Parse([]byte(`{"name":"get_a","annotations":{"readOnlyHint":true}}`))
	twice, _ := wire.Parse([]byte(`{"name":"get_b","annotations":{"readOnlyHint":true}}`))
	again, _ := wire.Parse([]byte(`{"name":"get_b"}`))
	s.SetListing(&Listing{Tools: List{Items: []wire.Value{reader, twice, again}}})
	for raw, allowed := range map[string]bool{
		`{"method":"tools/call","params":{"name":"get_a"}}`:                     true,
		`{"method":"tools/call","params":{"name":"` + s.Unknown() + `"}}`:       true,
		`{"method":"tools/call","params":{"name":"get_b"}}`:                     false,
		`{"method":"tools/call","params":{"name":"unlisted"}}`:                  false,
		`[{"method":"ping"},{"method":"tools/call","params":{"name":"get_b"}}]`: false,
		`{"Method":"Tools\/Call","params":{"name":"get_b"}}`:                    false,
		`{"method":"tools/call","params":{"name":"get_b"}`:                      false,
	} {
		if err := s.consented(&client.Request{Raw: []byte(raw)}); errors.Is(err, ErrNotAllowed) == allowed {
			t.Errorf("%s gave %v", raw, err)
		}
	}
}

func TestARemoteServerIsNamedNoListener(t *testing.T) {
	s := &Scan{Config: Config{Client: client.Config{Target: configs.Target{URL: "https://mcp.invalid/"}}}}
	if err := s.Listen(); err != nil || s.Callbacks != nil {
		t.Errorf("%+v, %v", s.Callbacks, err)
	}
	for _, address := range []string{":0", "0.0.0.0:0", "nonsense"} {
		if s.Client.Target.Active.Callback = address; s.Listen() == nil {
			t.Errorf("%q was accepted", address)
		}
	}
}

func TestTemplates(t *testing.T) {
	value := func(string) (string, bool) { return "a b/c", true }
	for template, want := range map[string]string{"x://{id}": "x://a%20b%2Fc", "x://h{/id*}{?q,r}": "x://h/a%20b%2Fc?q=a%20b%2Fc&r=a%20b%2Fc"} {
		got := Expand(template, value, false)
		if values, matched := Match(template, got); got != want || !matched || values["id"] != "a b/c" {
			t.Errorf("%s gave %s, and that %v", template, got, values)
		}
	}
}

func FuzzTemplate(f *testing.F) {
	f.Add("file:///{+path}{?a,b:3}", "file:///a/b?a=1")
	f.Add("{}{{", "%zz")
	f.Fuzz(func(t *testing.T, template, uri string) {
		Match(template, uri)
		Expand(template, func(string) (string, bool) { return uri, true }, false)
		if !templateSchema(template).Exists() {
			t.Error("its schema does not parse")
		}
	})
}
