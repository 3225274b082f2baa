package replay

import (
	"strings"

	"github.com/mcpvigil/mcpvigil/internal/judge/resultdiff"
	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
)

const (
	maxWritten    = 2000 // values
	maxWrittenLen = 200
)

// writeLog remembers what the recorded writes that are not replayed have
// written, so that the data which they changed is not blamed on the candidate.
type writeLog struct {
	// values holds the position of the last write of each line of a string argument.
	values map[string]int
	// replayed is set if some write is sent.
	replayed bool
}

func (w *writeLog) add(value wire.Value, position int, replayed bool) {
	if w.replayed = w.replayed || replayed; replayed {
		return
	}
	for _, member := range value.Members() {
		w.add(member, position, false)
	}
	for item := range value.Items() {
		w.add(item, position, false)
	}
	for line := range strings.Lines(value.Text()) {
		line = strings.TrimSpace(line)
		line = line[:min(len(line), maxWrittenLen)]
		if _, known := w.values[line]; len(line) >= 3 && (known || len(w.values) < maxWritten) {
			w.values[strings.Clone(line)] = position
		}
	}
}

// explain reports whether a difference shows what was written after a call, or lacks what was written before it.
func (w *writeLog) explain(c *call, differences []resultdiff.Difference) (later, earlier bool) {
	const looked = 20
	for value, position := range w.values {
		if holds(c.arguments, value) {
			continue // it only names the object
		}
		name := value[strings.LastIndexByte(value, '/')+1:]
		if name == "" {
			continue
		}
		for _, d := range differences[:min(len(differences), looked)] {
			before, after := holds([]byte(d.Before+"\n"+d.BeforeLine), name), holds([]byte(d.After+"\n"+d.AfterLine), name)
			later = later || (position > c.position && (after && !before || before && d.Kind == resultdiff.Removed && name == value))
			earlier = earlier || (position < c.position && before && !after)
		}
	}
	return later, earlier
}

// touches reports whether a write names one of a call's arguments.
func (w *writeLog) touches(c *call) bool {
	arguments, _ := wire.Parse(c.arguments) // they were parsed before
	for text := range arguments.Strings() {
		if _, written := w.values[text.Text()]; written {
			return true
		}
	}
	return false
}
