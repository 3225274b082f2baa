package enforce

import (
	"crypto/sha256"
	"errors"
	"log/slog"
	"slices"
	"strings"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/mcpvigil/mcpvigil/configs"
	"github.com/mcpvigil/mcpvigil/internal/judge/baseline"
	"github.com/mcpvigil/mcpvigil/internal/judge/listing"
	"github.com/mcpvigil/mcpvigil/internal/judge/redact"
	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
	"github.com/mcpvigil/mcpvigil/record"
)

const (
	maxHidden = 1000
	// longestName is how much of a name is logged, and the most that the specification advises.
	longestName = 128
)

// guard blocks drift and poisoning.
type guard struct {
	target     string
	rules      configs.Rules
	redactor   *redact.Redactor
	tracker    *baseline.Tracker
	applyDrift func() // puts the target's drift settings in force on the tracker
	poison     *poisonJudge
	overrides  *overrides
	blocks     *blocks
	logged     *lru.Cache[[sha256.Size]byte, struct{}]
	hidden     *lru.Cache[string, struct{}] // the tools that the latest listing left out
	history    baseline.Sessions
	logger     *slog.Logger

	settle func() bool // nil outside a daemon

	// The rest is guarded by the gate's lock.
	pages    *listing.Joiner[baseline.Definition]
	viewer   listing.Viewer
	sessions *lru.Cache[string, wire.Value] // the capabilities that each declared
	// unsettled is set while the tools that were learnt here may not be the fleet's.
	unsettled bool
}

func newGuard(owner *gate, all *Gates) (g *guard, err error) {
	g = &guard{
		target: owner.target, rules: owner.rules, redactor: owner.redactor, logger: owner.logger, settle: all.Settle,
		poison:    newPoisonJudge(owner.target, owner.redactor, owner.rules),
		overrides: &overrides{path: OverridesPath(owner.dataDir, owner.target), logger: owner.logger},
		logged:    newCache[[sha256.Size]byte, struct{}](maxVerdicts), hidden: newCache[string, struct{}](maxHidden),
		pages: listing.NewJoiner(baseline.Define), sessions: newCache[string, wire.Value](listing.MaxSessions),
	}
	if g.tracker, g.applyDrift, err = all.Trackers.Prepare(owner.dataDir, owner.target, owner.drift); err != nil {
		return nil, err
	}
	g.tracker.OutliveFolder()
	g.blocks, err = loadBlocks(blocksPath(owner.dataDir, owner.target), owner.logger)
	return g, err
}

func newCache[K comparable, V any](size int) *lru.Cache[K, V] {
	cache, _ := lru.New[K, V](size) // only a size below 1 fails
	return cache
}

// countHidden leaves out what was rejected, which awaits nobody.
func (g *guard) countHidden() (count int) {
	for _, name := range g.hidden.Keys() {
		if err := g.admit(name); err != nil && !errors.Is(err, errRejected) {
			count++
		}
	}
	return count
}

// lacksBaseline tells a baseline that is lost from one that is still to be learnt.
func (g *guard) lacksBaseline(kind record.Kind) bool {
	if g.tracker.Learnt(kind) {
		return false
	}
	err := errors.Join(g.tracker.Err(), g.tracker.LearningPaused())
	if err != nil {
		g.logBlock(kind, "*", []byte(err.Error()), err, "")
	}
	return err != nil
}

// counts reports whether a change blocks. One that raises no finding must not,
// or nobody would hear of the block.
func (g *guard) counts(item baseline.Item, under string) bool {
	return slices.ContainsFunc(item.Changes, func(c baseline.Change) bool {
		return strings.HasPrefix(c.Path, under) && !g.rules.Disabled(item.Rule(c))
	})
}

// drift returns why a tool's definition is not approved.
func (g *guard) drift(def baseline.Definition, view baseline.View) error {
	switch item, approved := g.tracker.Approves(def, view); {
	case !approved && g.tracker.Rejected(def):
		return errRejected
	case approved || !g.tracker.Learnt(def.Kind) || !g.counts(item, ""):
		return nil
	case item.Before == nil:
		return errUnapproved
	}
	return errChanged
}

func (g *guard) instructionsDiffer(result wire.Value, view baseline.View) bool {
	if !g.tracker.Learnt(record.KindServer) {
		return g.lacksBaseline(record.KindServer)
	}
	item, approved := g.tracker.Approves(baseline.Define(record.KindServer, result), view)
	return !approved && g.counts(item, "/instructions")
}

// poisonIn judges a listed definition, and tells the operator if that blocks it.
func (g *guard) poisonIn(kind record.Kind, name string, definition wire.Value) verdict {
	found := g.poison.judge(kind, definition)
	if err := found.check(g, kind, name); err != nil {
		g.logBlock(kind, name, definition.Raw(), err, found.Finding)
	}
	return found
}

// listTool returns why a listed tool is hidden, and remembers that for its calls.
func (g *guard) listTool(name string, item wire.Value, def baseline.Definition, view baseline.View) (err error) {
	defer func() {
		if err != nil && len(name) <= longestName {
			g.hidden.Add(name, struct{}{})
		}
	}()
	last := block{verdict: g.poisonIn(record.KindTool, name, item), Ambiguous: isAmbiguous(item)}
	err = g.drift(def, view)
	if errors.Is(err, errChanged) || errors.Is(err, errRejected) {
		last.changed, last.view = &def, view
	} else if last.Ambiguous {
		err = errAmbiguous
	}
	g.blocks.put(name, last)
	if err != nil {
		g.logBlock(record.KindTool, name, item.Raw(), err, "")
		return err
	}
	return g.check(name, last)
}

func (g *guard) check(name string, last block) error {
	if last.changed != nil {
		if err := g.drift(*last.changed, last.view); err != nil {
			return err
		}
	}
	if last.Ambiguous {
		return errAmbiguous
	}
	return last.check(g, record.KindTool, name)
}

// admit looks at the files again before it refuses, so that an approval counts at once.
func (g *guard) admit(tool string) error {
	if g.judgeCall(tool) == nil {
		return nil
	}
	g.tracker.Refresh()
	return g.judgeCall(tool)
}

func (g *guard) judgeCall(tool string) error {
	approved := g.tracker.Approved(record.KindTool, tool)
	if g.lacksBaseline(record.KindTool) {
		return errNoBaseline
	}
	if err := g.servedChange(tool); err != nil {
		return err
	}
	if len(approved) == 0 {
		if err := g.drift(baseline.Definition{Kind: record.KindTool, Name: tool, JSON: []byte("{}")}, ""); err != nil {
			return err
		}
	}
	if last, listed := g.blocks.get(tool); listed {
		return g.check(tool, last)
	}
	// A baseline that was learnt without enforcement may hold poison.
	for _, def := range approved {
		value, _ := wire.Parse(def.JSON) // a baseline holds only JSON
		if err := g.poison.judge(record.KindTool, value).check(g, record.KindTool, tool); err != nil {
			return err
		}
	}
	return nil
}

// servedChange goes by the changes on disk, whichever process saw them.
func (g *guard) servedChange(tool string) (err error) {
	for _, item := range g.tracker.Awaiting(record.KindTool, tool) {
		switch {
		case item.Reverted || item.After == nil:
		case item.State == baseline.StateRejected:
			err = errRejected
		case !g.counts(item, ""):
		case item.Before == nil:
			return errUnapproved
		default:
			return errChanged
		}
	}
	return err
}

// logBlock logs a block once for each definition and reason.
func (g *guard) logBlock(kind record.Kind, name string, definition []byte, reason error, finding string) {
	if known, _ := g.logged.ContainsOrAdd(sha256.Sum256(slices.Concat([]byte(reason.Error()), definition)), struct{}{}); known {
		return
	}
	name = redact.Mask(name)
	details := []any{"kind", kind, "name", name[:min(len(name), longestName)], "reason", reason}
	switch {
	case finding != "":
		details = append(details, "review", "mcpvigil findings show "+finding, "lift", "mcpvigil findings waive "+finding+" --reason TEXT")
	case errors.Is(reason, errChanged) || errors.Is(reason, errUnapproved):
		details = append(details, "review", "mcpvigil baseline diff "+g.target, "lift", "mcpvigil baseline approve "+g.target)
	}
	g.logger.Warn("blocked", details...)
}
