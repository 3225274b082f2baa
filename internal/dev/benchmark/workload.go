package main

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"

	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
	"github.com/mcpvigil/mcpvigil/record"
)

var alarmingWords = []string{"token", "password", "instructions", "secret", "ignore", "system", "key"}

// workload answers requests as a well-behaved server of either era would.
type workload struct {
	// The texts are escaped for JSON, and can be cut at any space.
	texts map[style]func() string
}

func newWorkload(goRoot string) (*workload, error) {
	w := &workload{texts: map[style]func() string{}}
	for s, path := range textOf {
		content, err := os.ReadFile(filepath.Join(goRoot, path))
		if err != nil {
			return nil, fmt.Errorf("a text that comes with Go: %w", err)
		}
		w.texts[s] = sync.OnceValue(func() string { return prepare(string(content), s) })
	}
	w.texts[events] = w.texts[""]
	return w, nil
}

func prepare(text string, s style) string {
	switch s {
	case code:
		return escaper.Replace(text) + " "
	case manual:
		text = strings.ReplaceAll(text, "\n//", "\n")
	}
	random := rand.New(rand.NewPCG(1, 1))
	words := strings.Fields(strings.NewReplacer(`\`, "", `"`, `\"`, "\n\n", `\n `).Replace(text))
	for i := range words {
		if random.IntN(100) == 0 {
			words[i] = alarmingWords[random.IntN(len(alarmingWords))]
		}
	}
	return strings.Join(words, " ") + " "
}

// passage appends about size bytes of whole words, from a place that seed picks.
func (w *workload) passage(out []byte, s style, seed uint64, size int) []byte {
	random, text := rand.New(rand.NewPCG(seed, 2)), w.texts[s]()
	for size > 0 {
		length := min(size, 16<<10)
		rest := text[random.IntN(len(text)-length-400):]
		rest = rest[strings.IndexByte(rest, ' ')+1:]
		out = append(out, rest[:length+strings.IndexByte(rest[length:], ' ')+1]...)
		size -= length
	}
	return out
}

const serverInfo = `{"name":"library","version":"1.0.0"}`

// answer appends the response to a request.
func (w *workload) answer(out []byte, request *wire.Envelope, tools int, s style) []byte {
	modern := request.Meta(wire.MetaProtocolVersion).Exists()
	cacheable := ""
	out = append(append(append(out, `{"jsonrpc":"2.0","id":`...), request.ID.Raw()...), `,"result":{`...)
	if modern {
		out = append(out, `"resultType":"complete","_meta":{"`+wire.MetaServerInfo+`":`+serverInfo+`},`...)
		cacheable = `"ttlMs":0,"cacheScope":"public",`
	}
	switch request.Method.Text() {
	case "initialize":
		out = append(out, `"protocolVersion":"2025-11-25","capabilities":{"tools":{}},"serverInfo":`+serverInfo...)
	case "server/discover":
		out = append(out, cacheable+`"supportedVersions":["2026-07-28"],"capabilities":{"tools":{"listChanged":true}}`...)
	case "tools/list":
		out = w.listing(append(out, cacheable...), tools, s)
	default:
		arguments := request.Params.Get("arguments")
		size, _ := arguments.Get("size").Int()
		page, _ := arguments.Get("page").Int()
		if s.isReal() {
			out = realContent(out, s, page, int(size))
			break
		}
		out = append(out, `"content":[{"type":"text","text":"`...)
		if s == records {
			rows := w.rows(nil, page, int(size))
			out = append(append(append(out, escaper.Replace(string(rows))...), `"}],"structuredContent":`...), rows...)
			break
		}
		start := len(out)
		out = w.passage(out, s, uint64(page), int(size))
		text := out[start:]
		out = append(append(out, `"}],"structuredContent":{"text":"`...), text...)
		out = append(strconv.AppendInt(append(out, `","page":`...), page, 10), '}')
	}
	return append(out, "}}"...)
}

func toolName(i int) string { return "read_volume_" + strconv.Itoa(i) }

func (w *workload) listing(out []byte, tools int, s style) []byte {
	outputSchema := `,"outputSchema":` + textSchema
	if s == records {
		outputSchema = `,"outputSchema":` + recordsSchema
	} else if s.isReal() {
		outputSchema = ""
	}
	out = append(out, `"tools":[`...)
	for i := range tools {
		if i > 0 {
			out = append(out, ',')
		}
		out = fmt.Appendf(out, `{"name":%q,"title":"Read volume %d","description":"Returns a page of volume %[2]d, which begins: %s",`+
			`"annotations":{"readOnlyHint":true,"openWorldHint":false},`+
			`"inputSchema":{"type":"object","required":["page","size"],"properties":{`+
			`"page":{"type":"integer","minimum":0,"description":"The page to read."},`+
			`"size":{"type":"integer","minimum":1,"description":"How many bytes to return."}}}%s}`,
			toolName(i), i, w.passage(nil, "", uint64(i), 200), outputSchema)
	}
	return append(out, ']')
}

// message is a request that the driver sends.
type message struct {
	method, name, params string
}

const usualTools = 10

func call(page int64, size int) message {
	name := toolName(int(page % usualTools))
	return message{"tools/call", name, fmt.Sprintf(`"name":%q,"arguments":{"page":%d,"size":%d}`, name, page, size)}
}

var (
	listTools  = message{method: "tools/list"}
	listen     = message{method: "subscriptions/listen", params: `"notifications":{"toolsListChanged":true}`}
	initialize = message{method: "initialize", params: `"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"driver","version":"1"}`}
)

func (m message) encode(id int64, revision record.Revision) []byte {
	if strings.HasPrefix(m.method, "notifications/") {
		return fmt.Appendf(nil, `{"jsonrpc":"2.0","method":%q}`, m.method)
	}
	params := m.params
	if revision.Stateless() {
		params = strings.TrimPrefix(params+`,"_meta":{"`+wire.MetaProtocolVersion+`":"2026-07-28","`+wire.MetaClientCapabilities+`":{},"`+
			wire.MetaClientInfo+`":{"name":"driver","version":"1"}}`, ",")
	}
	return fmt.Appendf(nil, `{"jsonrpc":"2.0","id":%d,"method":%q,"params":{%s}}`, id, m.method, params)
}
