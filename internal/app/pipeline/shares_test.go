package pipeline

import (
	"bytes"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/mcpvigil/mcpvigil/configs"
	"github.com/mcpvigil/mcpvigil/record"
)

// stuck holds up the analysis of every target but "quiet".
type stuck struct {
	Counter
	resume chan struct{}
}

func (s stuck) Observe(ex *record.Exchange) {
	if ex.Target != "quiet" && Loss(ex) == "" {
		<-s.resume
	}
	s.Counter.Observe(ex)
}

func callTo(target, text string) *record.Exchange {
	ex := call(text)
	ex.Target = target
	return ex
}

func TestFloodedTargetsCostAQuietOneNothing(t *testing.T) {
	for _, flooded := range []int{1, 8} {
		synctest.Test(t, func(t *testing.T) {
			l := &fakeStore{}
			p := start(t, l, func(c *configs.Config) {
				c.Limits.Queue, c.Targets = 2<<20, map[string]configs.Target{"quiet": {}}
				for i := range flooded {
					c.Targets[fmt.Sprint(i)] = configs.Target{}
				}
			})
			resume := make(chan struct{})
			p.options.Counter = stuck{p.options.Counter, resume}
			const calls, leaks = 1000, 44
			for i := range calls {
				p.Observe(callTo(fmt.Sprint(i%flooded), strings.Repeat("Wort ", 2000)))
			}
			l.with(func() {
				if l.dropped["shed"] == 0 || l.dropped[reasonQueueFull] == 0 || p.Unjudged("0") == 0 {
					t.Errorf("while the queue is stuck, the losses are %v", l.dropped)
				}
			})
			for range leaks {
				p.Observe(callTo("quiet", strings.Repeat("word ", 30_000)+fakeToken))
				time.Sleep(time.Second)
			}
			close(resume)
			finish(t, p)
			if whole := CountWhole(l.stored.Exchanges)["quiet"]; whole != leaks || l.leaks() != leaks {
				t.Errorf("beside %d floods, %d calls are whole and %d leaks found", flooded, whole, l.leaks())
			}
			if sum := l.recorded + l.dropped["shed"] + l.dropped[reasonQueueFull]; sum != calls+leaks || p.QueueBytes() != 0 {
				t.Errorf("%d calls are accounted for, and %d bytes still queued", sum, p.QueueBytes())
			}
		})
	}
}

func TestAPoolKeepsItsGuaranteeAndItsBound(t *testing.T) {
	const size, largest = 1 << 20, 64 << 10
	random := rand.New(rand.NewPCG(1, 2))
	for _, targets := range []int64{1, 2, 5, 200} {
		b := newBudget(size)
		var held []charge
		var peak int64
		for range 20_000 {
			c := charge{target: fmt.Sprint(int64(random.ExpFloat64()*3) % targets), bytes: 1 + random.Int64N(largest)>>random.IntN(8)}
			owed := b.whole.byTarget[c.target]+c.bytes <= b.whole.size/4/targets
			if b.whole.take(&c, targets) {
				held, peak = append(held, c), max(peak, b.used())
				continue
			}
			if owed {
				t.Fatalf("one of %d targets was refused its share", targets)
			}
			at := random.IntN(len(held))
			b.release(held[at])
			held = append(held[:at], held[at+1:]...)
		}
		if peak < b.whole.size*3/4 || peak > b.whole.size+largest {
			t.Errorf("%d targets held up to %d of %d", targets, peak, b.whole.size)
		}
	}
}

func TestLossIsLoggedAtOnceAndThenOnceAMinute(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var log bytes.Buffer
		losses := &lossLog{Counter: uncounted{}, logger: slog.New(slog.NewTextHandler(&log, nil)), recent: map[lossKey]*unlogged{}}
		for range 90 {
			losses.Dropped("busy", "shed", 1)
			time.Sleep(1100 * time.Millisecond)
		}
		synctest.Wait()
		losses.close()
		var counts []string
		for line := range strings.Lines(log.String()) {
			_, count, _ := strings.Cut(strings.TrimSpace(line), "target=busy reason=shed count=")
			counts = append(counts, count)
		}
		if got := strings.Join(counts, " "); got != "1 54 35" {
			t.Errorf("logged %s", log.String())
		}
	})
}
