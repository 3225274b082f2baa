//go:build unix

package monitor

import (
	"fmt"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/mcpvigil/mcpvigil/record"
)

func cpuTime(b *testing.B) time.Duration {
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		b.Fatal(err)
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// BenchmarkScrape reports the CPU time of the whole process during a scrape of
// 200 targets with 10,000 findings, of ten rules and a tenth of them medium.
// One target has thirty results of 1 MB.
func BenchmarkScrape(b *testing.B) {
	dir, targets := b.TempDir(), make([]string, 200)
	for i := range targets {
		targets[i] = fmt.Sprint("target-", i)
	}
	m := startWith(b, dir, targets...)
	var batch record.Batch
	for _, target := range targets {
		listing := toolListing("Refunds an order.")
		listing.Target = target
		batch.Exchanges = append(batch.Exchanges, listing, refund(target, "Done."))
		for i := range 50 {
			f := record.Finding{
				ID: fmt.Sprint(target, "/", i), Rule: fmt.Sprint("quality/rule-", i%10), Target: target, Origin: record.OriginLive,
				Kind: record.KindTool, Subject: fmt.Sprint("tool-", i/10), Severity: record.SeverityLow, Lifetime: record.LifetimeState,
			}
			if i%10 == 0 {
				f.Severity = record.SeverityMedium
			}
			batch.Findings = append(batch.Findings, f)
		}
	}
	for i := range 30 {
		batch.Exchanges = append(batch.Exchanges, refund(targets[0], strings.Repeat(fmt.Sprintf("Die Bestellung %d wurde erstattet. ", i), 30_000)))
	}
	if _, err := m.append(batch); err != nil {
		b.Fatal(err)
	}
	for strings.Count(scrape(m), "\nmcpvigil_trust_level{") < len(targets) {
		time.Sleep(time.Second)
	}
	timed := func() time.Duration {
		before := cpuTime(b)
		exposition := scrape(m)
		spent := cpuTime(b) - before
		if got := strings.Count(exposition, "\nmcpvigil_trust_level{"); got != len(targets) {
			b.Fatalf("the scrape has %d levels", got)
		}
		return spent
	}
	var usual, first time.Duration
	for b.Loop() {
		usual += timed()
	}
	for range b.N {
		stop(b, m)
		m = startWith(b, dir, targets...)
		first += timed()
	}
	stop(b, m)
	b.ReportMetric(usual.Seconds()/float64(b.N), "cpu-s/scrape")
	b.ReportMetric(first.Seconds()/float64(b.N), "cpu-s/first-scrape")
}
