package enforce

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/mcpvigil/mcpvigil/configs"
	"github.com/mcpvigil/mcpvigil/internal/base/textfile"
	"github.com/mcpvigil/mcpvigil/internal/judge/baseline"
)

const (
	blocklistFormat = 1
	// maxEndedBlocks is how many ended blocks are remembered, so that a copy which missed the end cannot bring one back.
	maxEndedBlocks = 500
)

// ToolBlock is an operator's decision that a tool be hidden and refused.
type ToolBlock struct {
	// Tool is a name or a pattern, as in tools.deny.
	Tool string `json:"tool"`
	// Target is empty for every target.
	Target  string    `json:"target,omitempty"`
	Actor   string    `json:"actor"`
	Reason  string    `json:"reason"`
	Time    time.Time `json:"time"`
	Expires time.Time `json:"expires,omitzero"`
	// Lifted marks an unblock, which Actor, Reason and Time then describe.
	Lifted bool `json:"lifted,omitempty"`
}

// InForce reports whether the block is neither lifted nor expired.
func (b ToolBlock) InForce(now time.Time) bool {
	return !b.Lifted && (b.Expires.IsZero() || now.Before(b.Expires))
}

// Same reports whether two decisions are on the same tool and target.
func (b ToolBlock) Same(other ToolBlock) bool {
	return b.Target == other.Target && strings.EqualFold(b.Tool, other.Tool)
}

// Matcher returns a function that tells the names which the block refuses.
func (b ToolBlock) Matcher() func(name string) bool {
	lists := newToolLists(configs.ToolLists{Deny: []string{b.Tool}})
	return func(name string) bool { return !lists.allow(name) }
}

type blocklistFile struct {
	Format int         `json:"mcpvigil_blocklist"`
	Blocks []ToolBlock `json:"blocks"`
}

// BlocklistPath returns the file that holds a data folder's blocks.
func BlocklistPath(dataDir string) string {
	return filepath.Join(dataDir, "enforcement", "blocklist.json")
}

// ReadBlocklist returns the latest decision on each tool and target, also those that have ended.
func ReadBlocklist(dataDir string) ([]ToolBlock, error) {
	content, err := textfile.ReadIfExists(BlocklistPath(dataDir))
	if err != nil {
		return nil, err
	}
	return parseBlocklist(BlocklistPath(dataDir), content)
}

func parseBlocklist(name string, content []byte) ([]ToolBlock, error) {
	if content == nil {
		return nil, nil
	}
	var file blocklistFile
	content, err := textfile.Decode(content)
	if err == nil {
		err = json.Unmarshal(content, &file)
	}
	switch {
	case file.Format > blocklistFormat:
		return nil, fmt.Errorf("%s was %w", name, baseline.ErrNewerFormat)
	case err == nil && file.Format == blocklistFormat:
		return file.Blocks, nil
	}
	return nil, fmt.Errorf("%s is damaged: %w; move it away to start a new one", name, cmp.Or(err, errors.New("it lacks mcpvigil_blocklist")))
}

// changingBlocklist orders the writes of the one process that holds the store.
var changingBlocklist sync.Mutex

// ChangeBlocklist stores the decisions that decide makes, given the earlier ones.
func ChangeBlocklist(dataDir string, decide func(earlier []ToolBlock) ([]ToolBlock, error)) error {
	_, err := changeBlocklist(dataDir, func(earlier []ToolBlock) ([]ToolBlock, error) {
		decided, err := decide(earlier)
		for i := range decided {
			// It must prevail even if the earlier one came from a clock that is ahead.
			if at := slices.IndexFunc(earlier, decided[i].Same); at >= 0 && !decided[i].Time.After(earlier[at].Time) {
				decided[i].Time = earlier[at].Time.Add(time.Millisecond)
			}
		}
		return decided, err
	})
	return err
}

// MergeBlocklist takes in another member's file, and returns what the data folder's
// then holds. The later decision on a tool prevails, so all copies end up the same.
func MergeBlocklist(dataDir string, theirs []byte) ([]byte, error) {
	return changeBlocklist(dataDir, func([]ToolBlock) ([]ToolBlock, error) { return parseBlocklist("the fleet's blocklist", theirs) })
}

func changeBlocklist(dataDir string, decide func([]ToolBlock) ([]ToolBlock, error)) ([]byte, error) {
	changingBlocklist.Lock()
	defer changingBlocklist.Unlock()
	path := BlocklistPath(dataDir)
	before, err := textfile.ReadIfExists(path)
	if err != nil {
		return nil, err
	}
	earlier, err := parseBlocklist(path, before)
	if err != nil {
		return nil, err
	}
	decided, err := decide(earlier)
	if err != nil || len(decided) == 0 {
		return before, err
	}
	after, err := json.MarshalIndent(blocklistFile{blocklistFormat, latestBlocks(slices.Concat(earlier, decided))}, "", "  ")
	if after = append(after, '\n'); err != nil || bytes.Equal(before, after) {
		return before, err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	return after, textfile.Replace(path, after, 0o600)
}

// latestBlocks keeps the latest decision on each tool and target, newest first.
func latestBlocks(all []ToolBlock) (latest []ToolBlock) {
	slices.SortFunc(all, func(a, b ToolBlock) int {
		return cmp.Or(b.Time.Compare(a.Time), cmp.Compare(a.Tool, b.Tool), cmp.Compare(a.Target, b.Target), cmp.Compare(a.Actor, b.Actor))
	})
	ended, now := 0, time.Now()
	for i, block := range all {
		if slices.ContainsFunc(all[:i], block.Same) {
			continue
		}
		if !block.InForce(now) {
			if ended++; ended > maxEndedBlocks {
				continue
			}
		}
		latest = append(latest, block)
	}
	return latest
}
