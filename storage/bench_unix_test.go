//go:build unix

package storage

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/mcpvigil/mcpvigil/configs"
	"github.com/mcpvigil/mcpvigil/internal/dev/mcptest"
	"github.com/mcpvigil/mcpvigil/record"
)

// workload returns 2026-07-28 calls with 1 KB results. Their words are drawn at
// random from real tool catalogues, so they compress worse than sentences do.
// If mirrored, text and structuredContent say the same, as the specification advises.
func workload(b *testing.B, mirrored bool) []*record.Exchange {
	var words []string
	for _, path := range glob(mcptest.Data(b, "catalogs"), "*.json") {
		for _, sentence := range regexp.MustCompile(`(?:[A-Za-z]+,? ){6,}`).FindAllString(string(readFile("", path)), -1) {
			words = append(words, strings.Fields(sentence)...)
		}
	}
	random := rand.New(rand.NewPCG(1, 1))
	prose := func(size int) (text string) {
		for len(text) < size {
			text += words[random.IntN(len(words))] + " "
		}
		return text
	}
	exchanges := make([]*record.Exchange, 5000)
	for i := range exchanges {
		ex, text, structured := call(i, 0), prose(450), prose(450)
		if mirrored {
			structured = text
		}
		ex.Name, ex.Revision, ex.Transport = fmt.Sprint("tool", random.IntN(20)), record.Revision20260728, record.TransportHTTP
		ex.Duration = time.Duration(random.IntN(1e7))
		ex.Request.Raw = fmt.Appendf(nil, `{"jsonrpc":"2.0","id":%d,"method":"tools/call","params":{"name":%q,"arguments":{"query":%q},`+
			`"_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{}}}}`, i, ex.Name, prose(30))
		ex.Response.Raw = fmt.Appendf(nil, `{"jsonrpc":"2.0","id":%d,"result":{"resultType":"complete","content":[{"type":"text","text":%q}],`+
			`"structuredContent":{"text":%q}}}`, i, text, structured)
		ex.Request.Size, ex.Response.Size, ex.Response.Time = len(ex.Request.Raw), len(ex.Response.Raw), ex.Time.Add(ex.Duration)
		ex.HTTP = &record.HTTP{
			Method: "POST", Path: "/mcp", Status: 200, Response: record.Headers{{Name: "Content-Type", Value: "application/json"}},
			Request: record.Headers{{Name: "Mcp-Protocol-Version", Value: "2026-07-28"}, {Name: "Mcp-Method", Value: ex.Method}, {Name: "Mcp-Name", Value: ex.Name}},
		}
		exchanges[i] = ex
	}
	return exchanges
}

func cpuTime() time.Duration {
	var usage syscall.Rusage
	must(0, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

func BenchmarkAppend(b *testing.B) {
	for _, mirrored := range []bool{true, false} {
		exchanges := workload(b, mirrored)
		for _, perCommit := range []int{1000, 100} {
			b.Run(fmt.Sprintf("mirrored=%v/commit=%d", mirrored, perCommit), func(b *testing.B) {
				store, count, size, began := openNew(b), 0, 0, cpuTime()
				for b.Loop() {
					for range 20 {
						for group := range slices.Chunk(exchanges, perCommit) {
							count += len(group)
							must(store.Append(record.Batch{Writer: "writer", Sequence: uint64(count / perCommit), Exchanges: group}))
						}
						for _, ex := range exchanges {
							size += ex.Request.Size + ex.Response.Size
						}
					}
				}
				b.ReportMetric(float64((cpuTime()-began).Microseconds())/float64(count), "cpu-µs/exchange")
				b.ReportMetric(float64(store.db().Stats().TrafficBytes)/float64(size), "disk/byte")
			})
		}
	}
}

// BenchmarkNewestPage compares 1,000,000 exchanges with 100,000. The rare tool
// is one call in 1,000, and the retired one is only among the very first.
func BenchmarkNewestPage(b *testing.B) {
	exchanges := workload(b, true)
	for i := 0; i < len(exchanges); i += 1000 {
		exchanges[i].Name = "rare"
	}
	retired := calls(1, 100, 1000)
	for _, ex := range retired.Exchanges {
		ex.Name = "retired"
	}
	var stores [2]*Store
	for i, count := range []int{100_000, 1_000_000} {
		stores[i] = open(b, b.TempDir(), configs.Recording{})
		must(stores[i].Append(retired))
		for range count / len(exchanges) {
			must(stores[i].Append(record.Batch{Exchanges: exchanges}))
		}
	}
	for _, name := range []string{"tool7", "rare", "retired", "absent"} {
		b.Run(name, func(b *testing.B) {
			var took [2][]time.Duration
			for b.Loop() {
				for i, store := range stores {
					began := time.Now()
					must(store.Exchanges(Query{Name: name, Limit: 50}))
					took[i] = append(took[i], time.Since(began))
				}
			}
			median := func(all []time.Duration) float64 { return float64(slices.Sorted(slices.Values(all))[len(all)/2]) }
			b.ReportMetric(median(took[1])/1e6, "ms/page")
			b.ReportMetric(median(took[1])/median(took[0]), "1M/100k")
		})
	}
}
