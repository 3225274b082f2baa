package enforce

import (
	"log/slog"
	"maps"
	"strings"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/mcpvigil/mcpvigil/internal/judge/baseline"
)

// maxHolds is how many tools' latest listings are remembered. The baseline speaks for the rest.
const maxHolds = 20_000

// hold is what the latest listing of a tool showed. Its zero value blocks nothing.
type hold struct {
	poison
	Ambiguous bool `json:"ambiguous,omitempty"`

	// changed is its unapproved definition, which a full disk may keep out of the baseline's files.
	changed *baseline.Definition
	view    baseline.View
}

// holds keeps on disk the blocks that the baseline's files cannot show, such as
// poison in a field that the comparison ignores. Names are kept as digests.
type holds struct {
	path   string
	logger *slog.Logger
	latest *lru.Cache[string, hold]

	// The rest needs the gate's turn.
	inListing map[string]bool
	saved     map[string]hold
}

type holdsFile struct {
	Format int             `json:"mcpvigil_enforcement"`
	Tools  map[string]hold `json:"tools"`
}

func holdsPath(dataDir, target string) string {
	return strings.TrimSuffix(LiftsPath(dataDir, target), liftsSuffix) + ".held.json"
}

func loadHolds(path string, logger *slog.Logger) (*holds, error) {
	var file holdsFile
	if err := readFile(path, &file, &file.Format); err != nil {
		return nil, err
	}
	latest := newCache[string, hold](maxHolds)
	for key, held := range file.Tools {
		latest.Add(key, held)
	}
	return &holds{path: path, logger: logger, latest: latest, inListing: map[string]bool{}, saved: file.Tools}, nil
}

func (h *holds) get(name string) (hold, bool) { return h.latest.Get(digest([]byte(name))) }

// put lets no sound definition clear a blocked one that the same listing has under its name.
func (h *holds) put(name string, last hold) {
	key := digest([]byte(name))
	if !h.inListing[key] || last != (hold{}) {
		h.latest.Add(key, last)
	}
	h.inListing[key] = true
}

// save ends a listing.
func (h *holds) save() {
	if len(h.inListing) == 0 {
		return
	}
	h.inListing = map[string]bool{}
	lasting := map[string]hold{}
	for _, key := range h.latest.Keys() {
		if held, _ := h.latest.Peek(key); !held.clean() || held.Ambiguous {
			lasting[key] = hold{poison: held.poison, Ambiguous: held.Ambiguous}
		}
	}
	if maps.Equal(lasting, h.saved) {
		return
	}
	if err := writeFile(h.path, holdsFile{format, lasting}); err != nil {
		h.logger.Warn("cannot save what is blocked; it holds until a restart", "error", err)
		return
	}
	h.saved = lasting
}
