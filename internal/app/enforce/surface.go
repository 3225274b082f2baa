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

// surface blocks drift and poisoning.
type surface struct {
	target     string
	rules      configs.Rules
	redactor   *redact.Redactor
	tracker    *baseline.Tracker
	applyDrift func() // puts the target's drift settings in force on the tracker
	poison     *poisonJudge
	lifts      *lifts
	holds      *holds
	told       *lru.Cache[[sha256.Size]byte, struct{}]
	hidden     *lru.Cache[string, struct{}] // the tools that the latest listing left out
	logger     *slog.Logger

	settle func() bool // nil outside a daemon

	// The rest is guarded by the gate's lock.
	pages    *listing.Joiner[baseline.Definition]
	viewer   listing.Viewer
	sessions *lru.Cache[string, wire.Value] // the capabilities that each declared
	// unsettled is set while the tools that were learnt here may not be the fleet's.
	unsettled bool
}

func newSurface(g *gate, all *Gates) (s *surface, err error) {
	s = &surface{
		target: g.target, rules: g.rules, redactor: g.redactor, logger: g.logger, settle: all.Settle,
		poison: newPoisonJudge(g.target, g.redactor, g.rules),
		lifts:  &lifts{path: LiftsPath(g.dataDir, g.target), logger: g.logger},
		told:   newCache[[sha256.Size]byte, struct{}](maxVerdicts), hidden: newCache[string, struct{}](maxHidden),
		pages: listing.NewJoiner(baseline.Define), sessions: newCache[string, wire.Value](listing.MaxSessions),
	}
	if s.tracker, s.applyDrift, err = all.Trackers.Prepare(g.dataDir, g.target, g.drift); err != nil {
		return nil, err
	}
	s.holds, err = loadHolds(holdsPath(g.dataDir, g.target), g.logger)
	return s, err
}

func newCache[K comparable, V any](size int) *lru.Cache[K, V] {
	cache, _ := lru.New[K, V](size) // only a size below 1 fails
	return cache
}

func (s *surface) countHidden() (count int) {
	for _, name := range s.hidden.Keys() {
		if s.admit(name) != nil {
			count++
		}
	}
	return count
}

// lacksBaseline tells a baseline that is lost from one that is still to be learnt.
func (s *surface) lacksBaseline(kind record.Kind) bool {
	if s.tracker.Learnt(kind) {
		return false
	}
	err := errors.Join(s.tracker.Err(), s.tracker.Held())
	if err != nil {
		s.tell(kind, "*", []byte(err.Error()), err, "")
	}
	return err != nil
}

// counts reports whether a change blocks. One that raises no finding must not,
// or nobody would hear of the block.
func (s *surface) counts(item baseline.Item, under string) bool {
	return slices.ContainsFunc(item.Changes, func(c baseline.Change) bool {
		return strings.HasPrefix(c.Path, under) && !s.rules.Disabled(item.Rule(c))
	})
}

// drift returns why a tool's definition is not approved.
func (s *surface) drift(def baseline.Definition, view baseline.View) error {
	switch item, approved := s.tracker.Approves(def, view); {
	case approved || !s.tracker.Learnt(def.Kind) || !s.counts(item, ""):
		return nil
	case item.Before == nil:
		return errUnapproved
	}
	return errChanged
}

func (s *surface) instructionsDiffer(result wire.Value, view baseline.View) bool {
	if !s.tracker.Learnt(record.KindServer) {
		return s.lacksBaseline(record.KindServer)
	}
	item, approved := s.tracker.Approves(baseline.Define(record.KindServer, result), view)
	return !approved && s.counts(item, "/instructions")
}

// poisonIn judges a listed definition, and tells the operator if that blocks it.
func (s *surface) poisonIn(kind record.Kind, name string, definition wire.Value) poison {
	found := s.poison.judge(kind, definition)
	if err := found.check(s, kind, name); err != nil {
		s.tell(kind, name, definition.Raw(), err, found.Finding)
	}
	return found
}

// listTool returns why a listed tool is hidden, and remembers that for its calls.
func (s *surface) listTool(name string, item wire.Value, def baseline.Definition, view baseline.View) (err error) {
	defer func() {
		if err != nil && len(name) <= longestName {
			s.hidden.Add(name, struct{}{})
		}
	}()
	last := hold{poison: s.poisonIn(record.KindTool, name, item), Ambiguous: isAmbiguous(item)}
	err = s.drift(def, view)
	if errors.Is(err, errChanged) {
		last.changed, last.view = &def, view
	} else if last.Ambiguous {
		err = errAmbiguous
	}
	s.holds.put(name, last)
	if err != nil {
		s.tell(record.KindTool, name, item.Raw(), err, "")
		return err
	}
	return s.check(name, last)
}

func (s *surface) check(name string, last hold) error {
	if last.changed != nil {
		if err := s.drift(*last.changed, last.view); err != nil {
			return err
		}
	}
	if last.Ambiguous {
		return errAmbiguous
	}
	return last.check(s, record.KindTool, name)
}

// admit looks at the files again before it refuses, so that an approval counts at once.
func (s *surface) admit(tool string) error {
	if s.judgeCall(tool) == nil {
		return nil
	}
	s.tracker.Refresh()
	return s.judgeCall(tool)
}

func (s *surface) judgeCall(tool string) error {
	approved := s.tracker.Approved(record.KindTool, tool)
	if s.lacksBaseline(record.KindTool) {
		return errNoBaseline
	}
	if len(approved) == 0 {
		if err := s.drift(baseline.Definition{Kind: record.KindTool, Name: tool, JSON: []byte("{}")}, ""); err != nil {
			return err
		}
	}
	// The changes that await review are on disk, whichever process saw them.
	for _, item := range s.tracker.Awaiting(record.KindTool, tool) {
		if !item.Reverted && item.After != nil && s.counts(item, "") {
			return errChanged
		}
	}
	if last, listed := s.holds.get(tool); listed {
		return s.check(tool, last)
	}
	// A baseline that was learnt without enforcement may hold poison.
	for _, def := range approved {
		value, _ := wire.Parse(def.JSON) // a baseline holds only JSON
		if err := s.poison.judge(record.KindTool, value).check(s, record.KindTool, tool); err != nil {
			return err
		}
	}
	return nil
}

// tell logs a block once for each definition and reason.
func (s *surface) tell(kind record.Kind, name string, definition []byte, reason error, finding string) {
	if known, _ := s.told.ContainsOrAdd(sha256.Sum256(slices.Concat([]byte(reason.Error()), definition)), struct{}{}); known {
		return
	}
	name = redact.Mask(name)
	details := []any{"kind", kind, "name", name[:min(len(name), longestName)], "reason", reason}
	switch {
	case finding != "":
		details = append(details, "review", "mcpvigil findings show "+finding, "lift", "mcpvigil findings waive "+finding+" --reason TEXT")
	case errors.Is(reason, errChanged) || errors.Is(reason, errUnapproved):
		details = append(details, "review", "mcpvigil baseline diff "+s.target, "lift", "mcpvigil baseline approve "+s.target)
	}
	s.logger.Warn("blocked", details...)
}
