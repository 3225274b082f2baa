//go:build unix

package replay_test

import (
	"bufio"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"syscall"
	"testing"
	"time"

	"github.com/mcpvigil/mcpvigil/active"
	"github.com/mcpvigil/mcpvigil/configs"
	"github.com/mcpvigil/mcpvigil/internal/judge/inputfile"
	"github.com/mcpvigil/mcpvigil/internal/mcp/toolcall"
	"github.com/mcpvigil/mcpvigil/record"
)

// BenchmarkSchemaCheck reports the live heap after 100,000 and 1,000,000 calls of an export.
func BenchmarkSchemaCheck(b *testing.B) {
	const calls = 1_000_000
	path := filepath.Join(b.TempDir(), "traffic.jsonl")
	file, err := os.Create(path)
	if err != nil {
		b.Fatal(err)
	}
	out := bufio.NewWriter(file)
	for i := range calls {
		fmt.Fprintf(out, `{"identity":"u%d","outcome":"ok","request":{"method":"tools/call","params":{"name":"get","arguments":{"n":%d}}}}`+"\n", i, i)
	}
	if out.Flush() != nil || file.Close() != nil {
		b.Fatal("cannot write the export")
	}
	options := optionsFor(newServer(b, []tool{{name: "get", schema: `,"properties":{"n":{"not":{"multipleOf":100}}}`}}, false, 1))
	options.Candidate.Calls = configs.CallsNone
	options.Recording = func(use func(*record.Exchange) error) error {
		seen := 0
		return inputfile.EachExchange(path, func(ex *record.Exchange) error {
			if seen++; seen == calls/10 || seen == calls {
				var stats runtime.MemStats
				runtime.GC()
				runtime.ReadMemStats(&stats)
				b.ReportMetric(float64(stats.HeapAlloc)/1e6, fmt.Sprintf("MB-at-%d", seen))
			}
			return use(ex)
		})
	}
	for b.Loop() {
		began := cpuTime(b)
		if rejected := mustRun(b, options).Replay.Rejected; rejected != calls/100 {
			b.Fatalf("%d were rejected", rejected)
		}
		b.ReportMetric((cpuTime(b) - began).Seconds(), "cpu-s")
	}
}

func cpuTime(b *testing.B) time.Duration {
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		b.Fatal(err)
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// BenchmarkReplay divides the CPU time of a replay of 1,000 noisy calls by that of
// sending each once through the same sender. Both include the server's.
func BenchmarkReplay(b *testing.B) {
	const calls = 1000
	for name, answer := range map[string]func(*request) string{
		"json":  inJSON(func(r *request) string { return fmt.Sprintf(`"weight":%d`, r.n) }),
		"prose": inProse(func(r *request) string { return fmt.Sprintf("It weighs %d kg.", r.n) }),
	} {
		b.Run(name, func(b *testing.B) {
			tools := []tool{{name: "get", answer: answer}}
			present, candidate := newServer(b, tools, false, 1), newServer(b, tools, false, 2)
			var recording []*record.Exchange
			for i := range calls {
				recording = append(recording, present.record("get", fmt.Sprintf(`{"n":%d}`, i)))
			}
			callsAlone := toolcall.With(b.Context(), toolcall.Borrower{Use: func(session toolcall.Session) {
				for i := range calls {
					if reply := session.Call(0, "get", fmt.Appendf(nil, `{"n":%d}`, i)); reply.Outcome != record.OutcomeOK {
						b.Error(reply.Failure)
					}
				}
			}})
			var alone, replayed time.Duration
			for b.Loop() {
				began := cpuTime(b)
				if _, err := active.Discover(callsAlone, candidate.options()); err != nil {
					b.Fatal(err)
				}
				between := cpuTime(b)
				if result := mustRun(b, optionsFor(candidate, recording...)); result.Replay.Compared != calls || len(result.Findings) > 0 {
					b.Fatal(encoded(result))
				}
				alone, replayed = alone+between-began, replayed+cpuTime(b)-between
			}
			b.ReportMetric(float64(replayed)/float64(alone), "times-the-calls")
		})
	}
}
