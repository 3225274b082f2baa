//go:build unix

package usage

import (
	"fmt"
	"math/rand/v2"
	"syscall"
	"testing"
	"time"

	"github.com/mcpvigil/mcpvigil/internal/app/investigate"
	"github.com/mcpvigil/mcpvigil/internal/mcp/caller"
	"github.com/mcpvigil/mcpvigil/internal/store/traffic"
	"github.com/mcpvigil/mcpvigil/record"
)

// cpuOf is the CPU time of the whole process for one of several runs.
func cpuOf(b *testing.B, runs int, run func() error) time.Duration {
	now := func() time.Duration {
		var usage syscall.Rusage
		_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // it fails only for a bad argument
		return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	began := now()
	for range runs {
		if err := run(); err != nil {
			b.Fatal(err)
		}
	}
	return (now() - began) / time.Duration(runs)
}

// weekCall is one of a million calls in a week, by 200 users to 20 tools of 5
// targets. One in 20 fails. The user "rare" makes only the first 100.
func weekCall(random *rand.Rand, start time.Time, number int) *record.Exchange {
	ex := &record.Exchange{
		Time: start.Add(time.Duration(number) * 600 * time.Millisecond), Duration: time.Duration(random.IntN(1e8)),
		Target: fmt.Sprint("target", random.IntN(5)), Method: "tools/call", Name: fmt.Sprint("tool", random.IntN(20)), Outcome: record.OutcomeOK,
		Identity: fmt.Sprintf("%012x", 0x9e3779b97f*(1+random.IntN(200))), Client: "editor", ClientVersion: "1.2", RequestID: fmt.Sprint(number),
	}
	if number < 100 {
		ex.Identity = "rare"
	}
	if random.IntN(20) == 0 {
		ex.Outcome = record.OutcomeToolError
	}
	request := fmt.Appendf(nil, `{"jsonrpc":"2.0","id":%d,"method":"tools/call","params":{"name":%q,"arguments":{"order":"A%d"}}}`, number, ex.Name, random.IntN(1e6))
	response := fmt.Appendf(nil, `{"jsonrpc":"2.0","id":%d,"result":{"content":[{"type":"text","text":"`, number)
	for range 12 {
		response = fmt.Appendf(response, "Item %d is in stock at depot %d. ", random.IntN(1e5), random.IntN(40))
	}
	response = append(response, `"}]}}`...)
	ex.Request, ex.Response = &record.Message{Raw: request, Size: len(request)}, &record.Message{Raw: response, Size: len(response)}
	return ex
}

// BenchmarkMillion compares a user's newest page at 100,000 and 1,000,000 exchanges, and measures a week's usage.
func BenchmarkMillion(b *testing.B) {
	for b.Loop() {
		store, db := openStore(b)
		random, start, stored := rand.New(rand.NewPCG(1, 1)), time.Now().Add(-167*time.Hour), 0
		pages := map[string][]float64{}
		for _, size := range []int{100_000, 1_000_000} {
			for stored < size {
				batch := record.Batch{Writer: "w", Sequence: uint64(stored + 1)}
				for ; len(batch.Exchanges) < 2000; stored++ {
					batch.Exchanges = append(batch.Exchanges, weekCall(random, start, stored))
				}
				if _, err := store.Append(batch); err != nil {
					b.Fatal(err)
				}
			}
			for name, user := range map[string]string{"usual": "009e3779b97f", "rare": "rare"} {
				pages[name] = append(pages[name], cpuOf(b, 20, func() error {
					list, err := investigate.List(b.Context(), db, traffic.Filter{User: caller.Selector{user}}, 0)
					if len(list.Rows) != 100 {
						b.Fatalf("%s has %d rows", user, len(list.Rows))
					}
					return err
				}).Seconds())
			}
		}
		for name, seconds := range pages {
			b.ReportMetric(seconds[1]*1000, name+"-page-cpu-ms")
			b.ReportMetric(seconds[1]/seconds[0], name+"-page-ratio")
		}
		b.ReportMetric(cpuOf(b, 3, func() error {
			u, err := Measure(b.Context(), db, Query{Since: start, Until: time.Now(), Targets: db.Targets()})
			if u.Calls != int64(stored) {
				b.Fatalf("%d calls are counted", u.Calls)
			}
			return err
		}).Seconds(), "usage-cpu-s")
		b.ReportMetric(float64(db.Stats().UsedBytes)/float64(stored), "bytes/exchange")
	}
}
