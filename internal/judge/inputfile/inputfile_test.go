package inputfile_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/mcpvigil/mcpvigil/internal/judge/inputfile"
	"github.com/mcpvigil/mcpvigil/record"
)

const (
	toolA, toolB = `{"name":"a","inputSchema":{}}`, `{"name":"b","description":"} \"é","inputSchema":{}}`
	tools        = `[` + toolA + `,` + toolB + `]`
	reply        = `{"jsonrpc":"2.0","id":2,"result":{"tools":` + tools + `}}`
	exchange     = `{"request":{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"a"}},"response":{"jsonrpc":"2.0","id":1,"result":{}}}`
)

func decode(t *testing.T, text string) *inputfile.File {
	t.Helper()
	file, err := inputfile.Decode("f.json", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return file
}

func forms() map[string]string {
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(tools)
	return map[string]string{
		"array":         tools,
		"object":        `{"server":"s","tools":` + tools + `,"prompts":null}`,
		"reply":         reply,
		"batch":         `[` + reply + `]`,
		"BOM and CRLF":  "\ufeff[\r\n" + toolA + ",\r\n" + toolB + "]\r\n",
		"UTF-16":        utf16,
		"a tool a line": toolA + "\n\n" + toolB + "\n",
		"events":        ": open\n\nevent: message\nid: 7\ndata: " + reply + "\n\n",
		"curl -i":       "HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n\r\nevent: message\r\ndata: " + reply + "\r\n\r\n",
		"a capture of pages": `{"jsonrpc":"2.0","id":0,"error":{"code":-32601,"message":"no discover"}}` + "\n" +
			`{"jsonrpc":"2.0","id":1,"result":{"tools":[` + toolA + `],"nextCursor":"2"}}` + "\n" +
			`{"jsonrpc":"2.0","method":"notifications/message"}` + "\n" + `{"jsonrpc":"2.0","id":2,"result":{"tools":[` + toolB + `]}}`,
		"baseline": `{"mcpvigil_baseline":1,"tools":[{"definition":` + toolA + `},{"definition":` + toolB + `}]}`,
	}
}

func TestEveryFormReadsAlike(t *testing.T) {
	want := decode(t, tools)
	for name, text := range forms() {
		t.Run(name, func(t *testing.T) {
			file := decode(t, text)
			if got := file.Baseline().Encode(); string(got) != string(want.Baseline().Encode()) || file.IsTraffic() || file.Partial(record.KindTool) {
				t.Errorf("got %s", got)
			}
			if listings := file.Listings(); len(listings) != 1 || !strings.Contains(string(listings[0].Response.Raw), tools) {
				t.Errorf("got %d listings", len(listings))
			}
		})
	}
}

func TestBadFilesAreRefusedWithThePlace(t *testing.T) {
	for text, want := range map[string]string{
		"":                                   "f.json: the file is empty",
		"[\n " + toolA + ",\n {\"name\" 1}]": "f.json:3:10: broken JSON",
		"[\n " + toolA:                       "cut short",
		"[" + toolA + ",]":                   "f.json:1:31: broken JSON: remove the comma",
		"// mine\n" + tools:                  "f.json:1:1: broken JSON: JSON has no comments",
		tools + "\nDone.":                    "f.json:2:1: broken JSON",
		`{"tools":{}}`:                       `f.json:1:10: "tools" must be an array`,
		`{"tols":[]}`:                        "holds no tool list",
		`{"tools":null}`:                     "holds no tool list",
		`{"outcome":"ok","time":"2026-01-31 09:30"}`: "RFC 3339",
		`42`:                           "holds no tool list",
		`{"jsonrpc":"2.0","error":{}}`: "JSON-RPC error",
		`{"mcpvigil_baseline":9}`:      "newer mcpvigil",
		exchange + "\n{\"request\":\n" + exchange: "broken JSON",
		exchange + "\n" + `{"outcome":5}`:         `f.json:2:1: "outcome" cannot be a JSON number`,
		exchange + "\n" + `{"level":"info"}`:      "f.json:2:1: this line is no exchange",
		exchange + "\n" + reply:                   "separate files",
	} {
		if _, err := inputfile.Decode("f.json", []byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v, want %q", text, err, want)
		}
	}
}

func TestOneOddToolDoesNotHideTheRest(t *testing.T) {
	deep := `{"name":"deep","inputSchema":` + strings.Repeat(`{"not":`, 50_000) + `{}` + strings.Repeat(`}`, 50_001)
	for _, odd := range []string{`null`, `"text"`, `{"name":7}`, `{"name":"x","request":1}`, `{"name":"x","tools":[]}`, `{"jsonrpc":1}`, deep} {
		file := decode(t, `[`+odd+`,`+toolA+`]`)
		if got := len(file.Baseline().Definitions(record.KindTool)); got != 2 || file.Flattened != (odd == deep) {
			t.Errorf("%.40s gave %d tools", odd, got)
		}
	}
}

func TestAChangeBelowTheReadableDepthIsStillAChange(t *testing.T) {
	nested := func(leaf string) string {
		return decode(t, `[{"name":"a","x":`+strings.Repeat("[", 20_000)+leaf+strings.Repeat("]", 20_000)+`}]`).Baseline().Version()
	}
	if nested("1") == nested("2") {
		t.Error("two lists read alike")
	}
}

func TestLineFollowsAPointer(t *testing.T) {
	file := decode(t, "{\n\"tools\": [\n{\"name\": \"a\"},\n{\"name\": \"b\",\n\"x/y\": [1,\n2]}]}")
	for _, test := range []struct {
		name, pointer string
		want          int
	}{{"", "", 2}, {"a", "", 3}, {"b", "/x~1y/1", 6}, {"b", "/x~1y/gone", 5}, {"", "/result/tools/1/x~1y", 5}, {"removed", "", 2}} {
		if got := file.Line(record.KindTool, test.name, test.pointer); got != test.want {
			t.Errorf("%+v gave %d", test, got)
		}
	}
}

func TestTrafficIsReadOldestFirst(t *testing.T) {
	path := filepath.Join(t.TempDir(), "calls.jsonl")
	read := func(text string) ([]*record.Exchange, error) {
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		return inputfile.ReadTraffic(path)
	}
	newer, older := `{"id":9,`+exchange[1:], `{"id":4,`+exchange[1:]
	for _, text := range []string{newer + "\r\n\r\n" + older, "[" + newer + "," + older + "]"} {
		got, err := read(text)
		if err != nil || len(got) != 2 || got[0].ID != 4 || got[0].Method != "tools/call" || got[0].Name != "a" || got[0].Outcome != record.OutcomeOK {
			t.Errorf("got %+v, %v", got, err)
		}
	}
	if got, err := read("\n"); len(got) != 0 || err != nil {
		t.Errorf("an empty export gave %v, %v", got, err)
	}
	if _, err := read(tools); err == nil {
		t.Error("a tool list passed for traffic")
	}
}

func FuzzDecode(f *testing.F) {
	for _, text := range forms() {
		f.Add(text)
	}
	f.Add(exchange + "\n" + exchange)
	f.Fuzz(func(t *testing.T, text string) {
		file, err := inputfile.Decode("f.json", []byte(text))
		if err != nil {
			if !strings.HasPrefix(err.Error(), "f.json:") {
				t.Errorf("%v does not name the file", err)
			}
			return
		}
		file.Baseline().Encode()
		file.Listings()
		if line := file.Line(record.KindTool, "a", text); line < 1 {
			t.Errorf("line %d", line)
		}
	})
}
