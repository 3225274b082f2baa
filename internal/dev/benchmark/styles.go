package main

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"

	"github.com/mcpvigil/mcpvigil/record"
)

// style is a way in which servers answer. The zero style is prose in a JSON reply.
type style string

const (
	events  style = "events"  // that prose in an event stream
	manual  style = "manual"  // technical English
	code    style = "code"    // source code
	records style = "records" // many small fields, and the same serialised as the text
)

var styles = []style{events, manual, code, records}

// The texts that come with Go, under GOROOT.
var textOf = map[style]string{
	"":     "src/testdata/Isaac.Newton-Opticks.txt",
	manual: "src/cmd/go/alldocs.go",
	code:   "src/net/http/server.go",
}

const (
	textSchema = `{"type":"object","required":["text","page"],"additionalProperties":false,` +
		`"properties":{"text":{"type":"string"},"page":{"type":"integer"}}}`
	recordsSchema = `{"type":"object","required":["items","page"],"properties":{"page":{"type":"integer"},"items":{"type":"array","items":` +
		`{"type":"object","required":["id","title"],"properties":{"id":{"type":"integer"},"title":{"type":"string"},"status":{"enum":["open","closed"]},` +
		`"price":{"type":"number"},"in_stock":{"type":"boolean"},"updated_at":{"type":"string"},"url":{"type":"string"}}}}}}`
)

// rows appends about size bytes of records.
func (w *workload) rows(out []byte, page int64, size int) []byte {
	random, start := rand.New(rand.NewPCG(uint64(page), 3)), len(out)
	out = append(out, `{"items":[`...)
	for len(out)-start < size {
		id := random.IntN(100_000)
		out = fmt.Appendf(out, `{"id":%d,"title":"%s","status":%q,"price":%.2f,"in_stock":%t,"updated_at":"2026-03-%02dT10:%02d:00Z","url":"https://shop.example/items/%[1]d"},`,
			id, w.passage(nil, "", random.Uint64(), 24), [...]string{"open", "closed"}[id%2], 100*random.Float64(), id%3 > 0, 1+id%28, id%60)
	}
	return append(strconv.AppendInt(append(out[:len(out)-1], `],"page":`...), page, 10), '}')
}

var escaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`, "\t", `\t`)

// variety repeats the CPU figure for each style.
func (b *bench) variety() error {
	for _, s := range styles {
		title := fmt.Sprintf("CPU per call at %d connections, with results as %s", connections, s)
		if err := b.compareSize(title, connections, b.calls, "/mcp?style="+string(s), calls(b.proseBytes)); err != nil {
			return err
		}
	}
	return nil
}

// burst leaves analysis no pause in which to catch up.
func (b *bench) burst() error {
	all, err := connectAll(4*connections, record.Revision20260728, "/mcp", b.ours)
	if err != nil {
		return err
	}
	fmt.Printf("\nOne burst of %d calls at %d connections\n", 10*b.calls, 4*connections)
	if _, err := all[0].burst(10*b.calls, calls(b.proseBytes)); err != nil {
		return err
	}
	return all[0].noteLosses()
}
