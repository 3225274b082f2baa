package redact

import (
	"fmt"
	"strings"
	"testing"

	"github.com/mcpvigil/mcpvigil/internal/dev/mcptest"
)

// prose returns varied text in which one word in a hundred is a keyword.
func prose(s mcptest.Secrets, size int) string {
	words := strings.Fields(`the of and to in is that for it as with was on be by at this have from or an they which
		report order region customer quarterly shipment invoice warehouse delayed approved because between during
		revenue forecast schedule meeting project document review summary team asked task market product, service.
		northern several important however although increase 2026 14 results. Monday London linear author basic`)
	telling := []string{"token", "password", "instructions", "secret", "key"}
	var out strings.Builder
	for out.Len() < size {
		from := words
		if s.IntN(100) == 0 {
			from = telling
		}
		out.WriteString(from[s.IntN(len(from))] + " ")
	}
	return out.String()
}

func benchmarkCalls(b *testing.B, result func(text string) string) {
	s := mcptest.NewSecrets(3)
	request := open([]byte(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"search","arguments":{"query":"open orders"},` +
		`"_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{}}}}`))
	responses := make([]Document, 256)
	for i := range responses {
		responses[i] = open([]byte(`{"jsonrpc":"2.0","id":1,"result":` + result(prose(s, 1024)) + `}`))
	}
	b.ReportAllocs()
	for i := 0; b.Loop(); i++ {
		if redactor.Find([]Document{request, responses[i%len(responses)]}) != nil {
			b.Fatal("found a secret in prose")
		}
	}
}

func BenchmarkCall(b *testing.B) {
	const layout = `{"resultType":"complete","content":[{"type":"text","text":%s}],"structuredContent":%s}`
	structured := func(text string) string { return `{"summary":` + quote(text) + `,"count":12}` }
	b.Run("prose", func(b *testing.B) {
		benchmarkCalls(b, func(text string) string { return fmt.Sprintf(layout, quote(text), structured(text)) })
	})
	b.Run("nested", func(b *testing.B) {
		benchmarkCalls(b, func(text string) string { return fmt.Sprintf(layout, quote(structured(text)), structured(text)) })
	})
}

func BenchmarkDense(b *testing.B) {
	for name, unit := range map[string]string{
		"words":     "token password secret key auth bearer basic ",
		"labels":    "token=abcdefgh password: a.b.c secret='x' ",
		"vendors":   "twitter_key=a1b2c3d4e5f6g7h8 ",
		"prefixes":  "ghp_1",
		"addresses": "://a:",
		"digits":    "4539 1 22 333 4444 ",
		"braces":    `{"token":`,
		"image":     fake.Key(1 << 16),
	} {
		b.Run(name, func(b *testing.B) {
			d := open([]byte(quote(strings.Repeat(unit, 1<<20/len(unit)))))
			b.SetBytes(int64(len(d.Raw)))
			for b.Loop() {
				redactor.Find([]Document{d})
			}
		})
	}
}

// BenchmarkLoad is what the first message of a process waits for.
func BenchmarkLoad(b *testing.B) {
	for b.Loop() {
		new(detectors).load()
	}
}
