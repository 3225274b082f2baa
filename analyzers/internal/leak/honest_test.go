package leak_test

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/mcpvigil/mcpvigil/analyzers/internal/ruletest"
	"github.com/mcpvigil/mcpvigil/internal/dev/mcptest"
	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
	"github.com/mcpvigil/mcpvigil/record"
)

func eachFile(t *testing.T, pattern string, exchange func(wire.Value) *record.Exchange) {
	t.Helper()
	paths, _ := filepath.Glob(pattern)
	if len(paths) == 0 {
		t.Fatalf("nothing matches %s", pattern)
	}
	for _, path := range paths {
		raw, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		root, err := wire.Parse(raw)
		if err != nil {
			t.Fatalf("%s: %v", path, err)
		}
		for _, f := range leaks(ruletest.Run(t, exchange(root))) {
			report := t.Logf
			if f.Severity.AtLeast(record.SeverityMedium) {
				report = t.Errorf
			}
			report("%s: %s %s %s", filepath.Base(path), f.Severity, f.Pointer, f.Evidence)
		}
	}
}

func TestRealCataloguesLeakNothing(t *testing.T) {
	tools := 0
	eachFile(t, mcptest.Data(t, "catalogs", "*.json"), func(root wire.Value) *record.Exchange {
		tools += root.Get("tools").Len()
		return ruletest.Tools(string(root.Get("tools").Raw()))
	})
	if tools < 1000 {
		t.Fatalf("read only %d tools", tools)
	}
}

func TestOfficialExamplesLeakNothing(t *testing.T) {
	eachFile(t, mcptest.Data(t, "mcp-schema", "*", "examples", "*", "*.json"), func(root wire.Value) *record.Exchange {
		return ruletest.Exchange(record.Revision20260728, "", string(root.Raw()))
	})
}

// Agents read source code and manuals all day, and these speak of passwords and tokens throughout.
func TestCodeAndManualsLeakNothing(t *testing.T) {
	files := 0
	for _, name := range []string{"@modelcontextprotocol/sdk/dist/esm", "@modelcontextprotocol/server-filesystem", "axios/dist", "axios/lib", "jose", "express/lib"} {
		err := filepath.WalkDir(mcptest.NodeModule(t, name), func(path string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() || filepath.Ext(path) == ".map" {
				return err
			}
			content, err := os.ReadFile(path)
			files++
			expectQuiet(t, path, `{"content":[{"type":"text","text":`+quote(string(content))+`}]}`)
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	if files < 200 {
		t.Fatalf("read only %d files", files)
	}
}

func TestGeneratedValuesLeakNothing(t *testing.T) {
	for seed := range uint64(200) {
		s := mcptest.NewSecrets(seed)
		uuid := s.Hex(8) + "-" + s.Hex(4) + "-4" + s.Hex(3) + "-9" + s.Hex(3) + "-" + s.Hex(12)
		image := make([]byte, 8<<10)
		for i := range image {
			image[i] = byte(s.Uint32())
		}
		listing := fmt.Sprintf("commit %s\nsha256:%s\nintegrity sha512-%s==\nrequest %s took %s ns\nETag: W/%q",
			s.Hex(40), s.Hex(64), s.Key(86), uuid, s.From("0123456789", 16), s.Key(27))
		expectQuiet(t, fmt.Sprint("seed ", seed), fmt.Sprintf(
			`{"content":[{"type":"text","text":%q},{"type":"image","data":%q}],"structuredContent":{"id":%q,"key":%q,"nextCursor":%q,"next_page_token":%q}}`,
			listing, encode64("\x89PNG\r\n"+string(image)), uuid, s.Key(22), s.JWT(), s.Key(64)))
	}
}

func expectQuiet(t *testing.T, name, result string) {
	t.Helper()
	for _, f := range leaks(ruletest.Run(t, ruletest.Call("tools/call", `{"name":"read"}`, result))) {
		if f.Severity.AtLeast(record.SeverityMedium) {
			t.Errorf("%s: %s %.400s", name, f.Message, f.Evidence)
		}
	}
}
