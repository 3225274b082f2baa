package header

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
)

func TestACredentialIsNeverRecordedAsItsScheme(t *testing.T) {
	for sent, want := range map[string]string{"Bearer abc": "Bearer", "basic abc": "basic", "abc": Mask, "two words": Mask} {
		if got := Recorded(http.Header{"Authorization": {sent}, "Cookie": {"a=b"}}); len(got) != 1 || got[0].Value != want {
			t.Errorf("%q was recorded as %v", sent, got)
		}
	}
}

func TestEncoding(t *testing.T) {
	for text, want := range map[string]string{
		"plain": "plain", "Köln": "=?base64?S8O2bG4=?=", " a": "=?base64?IGE=?=", //nolint:gocritic // the leading space is the case
		"=?base64?YQ==": "=?base64?YQ==", "=?base64?!?=": "=?base64?PT9iYXNlNjQ/IT89?=",
	} {
		if back, valid := Decode(Encode(text)); Encode(text) != want || back != text || !valid {
			t.Errorf("%q became %q, and then %q", text, Encode(text), back)
		}
	}
	if _, valid := Decode("=?base64?YQ?="); valid {
		t.Error("Base64 without padding passed")
	}
}

func TestMirrorsOfACall(t *testing.T) {
	schema, _ := wire.Parse([]byte(`{"properties":{"n":{"x-mcp-header":"N"},"bad":{"x-mcp-header":"a b"},
		"o":{"x-mcp-header":"O","properties":{"city":{"x-mcp-header":"City"}}},"list":{"items":{"x-mcp-header":"Item"}}}}`))
	root, _ := wire.Parse([]byte(`{"method":"tools/call","params":{"name":"t","arguments":{"n":2,"bad":1,"o":{"city":"Köln"}}}}`))
	request := wire.Open(root)
	mirrors := AppendMirrors(nil, &request, Params(schema))
	var got string
	for _, m := range mirrors[1:] {
		got += fmt.Sprintf("%s:%s ", m.Header, m.Encoded())
		if !m.Matches(m.Encoded()) || m.Matches("3") {
			t.Errorf("%s does not match its own value alone", m.Header)
		}
	}
	if want := "Mcp-Method:tools/call Mcp-Name:t Mcp-Param-N:2 Mcp-Param-City:=?base64?S8O2bG4=?= "; got != want {
		t.Errorf("got %s", got)
	}
	if !mirrors[3].Matches("2.0") {
		t.Error("numbers are not compared by value")
	}
}
