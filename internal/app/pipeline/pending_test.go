package pipeline

import (
	"bytes"
	"errors"
	"log/slog"
	"strconv"
	"strings"
	"testing"

	"github.com/mcpvigil/mcpvigil/record"
)

type dropCounts struct {
	Counter
	byReason map[string]int64
}

func (d dropCounts) Dropped(_, reason string, count int64) { d.byReason[reason] += count }

func TestFindingsThatFindNoRoomAreCountedAndLogged(t *testing.T) {
	var log bytes.Buffer
	counts, logger := dropCounts{byReason: map[string]int64{}}, slog.New(slog.NewTextHandler(&log, nil))
	losses := &lossLog{Counter: counts, logger: logger, recent: map[lossKey]*unlogged{}}
	w := &writer{options: Options{Counter: counts}, worker: newWorker()}
	findings := make([]record.Finding, maxPendingFindings+7)
	for i := range findings {
		findings[i] = record.Finding{ID: strconv.Itoa(i), Target: "a", Severity: record.SeverityHigh}
	}
	w.salvage(record.Batch{Findings: append(findings, findings[0])}, errors.New("the disk is full"))
	if len(w.pending.Findings) != maxPendingFindings || counts.byReason[reasonFindingsFull] != 7 {
		t.Errorf("%d are kept, and these dropped: %v", len(w.pending.Findings), counts.byReason)
	}
	if losses.write(lossKey{"a", reasonFindingsFull}, 7); !strings.Contains(log.String(), "findings were dropped") {
		t.Errorf("logged %s", log.String())
	}
}
