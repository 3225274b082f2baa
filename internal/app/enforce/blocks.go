package enforce

import (
	"log/slog"
	"maps"
	"strings"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/mcpvigil/mcpvigil/internal/judge/baseline"
)

// maxBlocks is how many tools' latest listings are remembered. The baseline speaks for the rest.
const maxBlocks = 20_000

// block is what the latest listing of a tool showed. Its zero value blocks nothing.
type block struct {
	verdict
	Ambiguous bool `json:"ambiguous,omitempty"`

	// changed is its unapproved definition, which a full disk may keep out of the baseline's files.
	changed *baseline.Definition
	view    baseline.View
}

// blocks keeps on disk the blocks that the baseline's files cannot show, such as
// poison in a field that the comparison ignores. Names are kept as digests.
type blocks struct {
	path   string
	logger *slog.Logger
	latest *lru.Cache[string, block]

	// The rest is guarded by the gate's lock.
	inListing map[string]bool
	saved     map[string]block
}

type blocksFile struct {
	Format int              `json:"mcpvigil_enforcement"`
	Tools  map[string]block `json:"tools"`
}

func blocksPath(dataDir, target string) string {
	return strings.TrimSuffix(OverridesPath(dataDir, target), overridesSuffix) + ".held.json"
}

func loadBlocks(path string, logger *slog.Logger) (*blocks, error) {
	var file blocksFile
	if err := readFile(path, &file, &file.Format); err != nil {
		return nil, err
	}
	latest := newCache[string, block](maxBlocks)
	for key, last := range file.Tools {
		latest.Add(key, last)
	}
	return &blocks{path: path, logger: logger, latest: latest, inListing: map[string]bool{}, saved: file.Tools}, nil
}

func (b *blocks) get(name string) (block, bool) { return b.latest.Get(digest([]byte(name))) }

// put lets no sound definition clear a blocked one that the same listing has under its name.
func (b *blocks) put(name string, last block) {
	key := digest([]byte(name))
	if !b.inListing[key] || last != (block{}) {
		b.latest.Add(key, last)
	}
	b.inListing[key] = true
}

// save ends a listing.
func (b *blocks) save() {
	if len(b.inListing) == 0 {
		return
	}
	b.inListing = map[string]bool{}
	lasting := map[string]block{}
	for _, key := range b.latest.Keys() {
		if last, _ := b.latest.Peek(key); !last.clean() || last.Ambiguous {
			lasting[key] = block{verdict: last.verdict, Ambiguous: last.Ambiguous}
		}
	}
	if maps.Equal(lasting, b.saved) {
		return
	}
	if err := writeFile(b.path, blocksFile{format, lasting}); err != nil {
		b.logger.Warn("cannot save what is blocked; it holds until a restart", "error", err)
		return
	}
	b.saved = lasting
}
