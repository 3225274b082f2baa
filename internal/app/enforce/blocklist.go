package enforce

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mcpvigil/mcpvigil/internal/base/clock"
	"github.com/mcpvigil/mcpvigil/internal/base/textfile"
	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
	"github.com/mcpvigil/mcpvigil/proxy"
	"github.com/mcpvigil/mcpvigil/record"
)

// blocklistEvery leaves room, within two seconds, for a block to cross a fleet first.
const blocklistEvery = 400 * time.Millisecond

var errOperatorBlock = errors.New("an operator has blocked it")

// Blocklist follows a data folder's blocks, so that traffic never waits for their file.
type Blocklist struct {
	path    string
	logger  *slog.Logger
	current atomic.Pointer[[]activeBlock] // nil while there is none

	mu      sync.Mutex
	content []byte
	problem string
}

type activeBlock struct {
	ToolBlock
	matches func(name string) bool
}

// NewBlocklist reads the blocks of a data folder.
func NewBlocklist(dataDir string, logger *slog.Logger) *Blocklist {
	b := &Blocklist{path: BlocklistPath(dataDir), logger: logger}
	b.Refresh()
	return b
}

// Follow refreshes the list until ctx ends.
func (b *Blocklist) Follow(ctx context.Context) {
	for clock.Sleep(ctx, blocklistEvery) == nil {
		b.Refresh()
	}
}

// Refresh reads the file again. While it cannot be read, the blocks stay as they were.
func (b *Blocklist) Refresh() {
	b.mu.Lock()
	defer b.mu.Unlock()
	content, err := textfile.ReadIfExists(b.path)
	if err == nil && bytes.Equal(content, b.content) {
		return
	}
	var blocks []ToolBlock
	if err == nil {
		blocks, err = parseBlocklist(b.path, content)
	}
	if err != nil {
		if err.Error() != b.problem {
			b.logger.Error("cannot read which tools are blocked; those known so far stay blocked", "error", err)
		}
		b.problem = err.Error()
		return
	}
	var active []activeBlock
	for _, block := range blocks {
		if block.InForce(time.Now()) {
			active = append(active, activeBlock{block, block.Matcher()})
		}
	}
	if b.content, b.problem = content, ""; active == nil {
		b.current.Store(nil)
	} else {
		b.current.Store(&active)
	}
}

// any reports whether a block is in force on a target, and passes the test.
func (b *Blocklist) any(target string, test func(activeBlock) bool) bool {
	blocks := b.current.Load()
	return blocks != nil && slices.ContainsFunc(*blocks, func(block activeBlock) bool {
		return (block.Target == "" || block.Target == target) && block.InForce(time.Now()) && test(block)
	})
}

// Covers reports whether any block is in force on a target.
func (b *Blocklist) Covers(target string) bool {
	return b.any(target, func(activeBlock) bool { return true })
}

// Tools returns the names and patterns that are blocked on a target.
func (b *Blocklist) Tools(target string) (tools []string) {
	b.any(target, func(block activeBlock) bool {
		tools = append(tools, block.Tool)
		return false
	})
	slices.Sort(tools)
	return slices.Compact(tools)
}

// Refuses reports whether a tool is blocked on a target.
func (b *Blocklist) Refuses(target, tool string) bool {
	return b.any(target, func(block activeBlock) bool { return block.matches(tool) })
}

// Gate adds the blocks to a target's own gate, which may be nil.
func (b *Blocklist) Gate(target string, own proxy.Gate) proxy.Gate {
	if own == nil {
		return onlyBlocks{blockGate{b, target, nil}}
	}
	return blockGate{b, target, own}
}

type blockGate struct {
	list   *Blocklist
	target string
	next   proxy.Gate
}

// onlyBlocks tells the relay that it need not hold most messages, or at times any.
type onlyBlocks struct{ blockGate }

func (g onlyBlocks) BlocksTools() bool { return g.list.Covers(g.target) }

func (g blockGate) Admit(method, name string) error {
	if method == "tools/call" && g.list.Refuses(g.target, name) {
		return fmt.Errorf("the tool %.128q is blocked: %w. It was not called", name, errOperatorBlock)
	}
	if g.next == nil {
		return nil
	}
	return g.next.Admit(method, name)
}

// Review hides tools last, so that the baseline never takes a blocked one for removed.
func (g blockGate) Review(message []byte, answers *record.Exchange) (_ []byte, err error) {
	if g.next != nil {
		if message, err = g.next.Review(message, answers); err != nil {
			return nil, err
		}
	}
	if (answers != nil && answers.Method != "tools/list") || !g.list.Covers(g.target) {
		return message, nil
	}
	list := resultOf(message).Get("tools")
	var kept [][]byte
	for tool := range list.Items() {
		if !g.list.Refuses(g.target, tool.Get("name").Text()) {
			kept = append(kept, tool.Raw())
		}
	}
	if list.Kind() != wire.Array || len(kept) == list.Len() {
		return message, nil
	}
	message = replace(message, list, "["+string(bytes.Join(kept, []byte(",")))+"]")
	if ttl := resultOf(message).Get("ttlMs"); ttl.Exists() {
		message = replace(message, ttl, "0") // a client must not cache what an unblock can change
	}
	return message, nil
}
