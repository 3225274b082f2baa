package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/mcpvigil/mcpvigil/internal/dev/realtext"
	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
	"github.com/mcpvigil/mcpvigil/internal/store/codec"
	"github.com/mcpvigil/mcpvigil/record"
)

// mixed is the style of the main workload. The name of each realtext.Kind is a style too.
const (
	mixed     style = "mix"
	mixedPath       = "/mcp?style=" + string(mixed)
)

func (s style) kind() int {
	return slices.IndexFunc(realtext.Kinds, func(k realtext.Kind) bool { return k.Name == string(s) })
}

// isReal reports whether results are one real text, with no structuredContent.
func (s style) isReal() bool { return s == mixed || s.kind() >= 0 }

// realContent appends the content of a result whose text is real.
func realContent(out []byte, s style, page int64, size int) []byte {
	var text string
	var err error
	if s == mixed {
		text, err = realtext.Mixed(page)
	} else {
		text, err = realtext.Kinds[s.kind()].Passage(page, size)
	}
	if err != nil {
		panic(err) // loadRealTexts has passed
	}
	buffer := bytes.NewBuffer(append(out, `"content":[{"type":"text","text":`...))
	encoder := json.NewEncoder(buffer)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(text) // a string always encodes
	return append(bytes.TrimSuffix(buffer.Bytes(), []byte("\n")), "}]"...)
}

func loadRealTexts() error {
	for _, k := range realtext.Kinds {
		if _, err := k.Text(); err != nil {
			return err
		}
	}
	return nil
}

// mix is the main figure.
func (b *bench) mix() error {
	if err := loadRealTexts(); err != nil {
		return err
	}
	all, err := connectAll(connections, record.Revision20260728, mixedPath, b.startBaseline, b.ours, b.enforcing, b.startNginx)
	if err != nil {
		return err
	}
	count := b.calls / 2
	rows, err := b.compareCPU(all, count, calls(1))
	if err != nil {
		return err
	}
	floor, size, err := b.floor(count)
	if err != nil {
		return err
	}
	title := fmt.Sprintf("CPU per call on the real mix at %d connections, median of %d bursts of %d", connections, b.rounds, count)
	show(title, "µs", append(rows, row{"indexing and compressing", microseconds(floor)})...)
	note("a reply has %.1f KB on average, so one core relays, judges and records %.0f MB a second", size/1000, size/rows[1].value)
	return all[1].noteRecording()
}

// floor is the CPU time that it takes to index and compress a call of the mix, and the mean size of its reply.
func (b *bench) floor(count int) (cost time.Duration, size float64, err error) {
	w, err := newWorkload(b.goRoot)
	if err != nil {
		return 0, 0, err
	}
	var messages [][]byte
	for i := range int64(count) {
		request, reply := w.converse(call(i, 1), usualTools, mixed)
		messages, size = append(messages, request, reply), size+float64(len(reply))/float64(count)
	}
	before, err := cpuTime(os.Getpid())
	if err != nil {
		return 0, 0, err
	}
	var parser wire.Parser
	var block, packed []byte
	for range b.rounds {
		for _, message := range messages {
			if _, err := parser.Parse(message); err != nil {
				return 0, 0, err
			}
			if block = append(block, message...); len(block) >= 128<<10 {
				block, packed = block[:0], codec.Compress(packed[:0], block)
			}
		}
	}
	after, err := cpuTime(os.Getpid())
	return (after - before) / time.Duration(b.rounds*count), size, err
}

// converse returns a request and its reply.
func (w *workload) converse(m message, tools int, s style) (request, reply []byte) {
	request = m.encode(lastID.Add(1), record.Revision20260728)
	root, _ := wire.Parse(request) // it was just encoded
	envelope := wire.Open(root)
	return request, w.answer(nil, &envelope, tools, s)
}

// kinds compares the kinds of text at 100 KB, and then two sizes of each, in one mcpvigil.
func (b *bench) kinds() error {
	if err := loadRealTexts(); err != nil {
		return err
	}
	ours, err := b.ours()
	if err != nil {
		return err
	}
	var small, growth []row
	costs := make([][2][]time.Duration, len(realtext.Kinds))
	for range b.rounds/2 + 1 {
		for i, k := range realtext.Kinds {
			c, err := connect(ours, 2, record.Revision20260728, "/mcp?style="+k.Name)
			if err != nil {
				return err
			}
			for j, size := range [2]int{100_000, 1_000_000} {
				cost, err := c.burst(b.calls*2000/size+1, calls(size))
				if err != nil {
					return err
				}
				costs[i][j] = append(costs[i][j], cost)
			}
			c.close()
		}
	}
	for i, k := range realtext.Kinds {
		small = append(small, row{k.Name, microseconds(median(costs[i][0]))})
		growth = append(growth, row{k.Name, microseconds(median(costs[i][1])) / 10 / small[i].value})
	}
	show("CPU per result of 100 KB, by its kind", "µs", small...)
	fmt.Println("\nCPU per byte at 1 MB, over that at 100 KB")
	for _, r := range growth {
		note("%-28s %6.2f times", r.name, r.value)
	}
	return ours.noteLosses()
}
