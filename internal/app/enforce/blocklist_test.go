package enforce

import (
	"errors"
	"log/slog"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/mcpvigil/mcpvigil/internal/judge/baseline"
)

func TestBlocksOfFormat1HoldThroughADamagedOrNewerFile(t *testing.T) {
	dir := t.TempDir()
	check(os.CopyFS(dir, os.DirFS("testdata/blocklist1")))
	list := NewBlocklist(dir, slog.New(slog.DiscardHandler))
	for _, content := range []string{`{"blocks":`, `{"mcpvigil_blocklist":2}`} {
		check(os.WriteFile(BlocklistPath(dir), []byte(content), 0o600))
		list.Refresh()
		if !slices.Equal(list.Tools("shop"), []string{"delete_*", "refund"}) || !list.Refuses("other", " DELETE_all") || list.Refuses("other", "refund") {
			t.Errorf("after %s it blocks %v", content, list.Tools("shop"))
		}
	}
	if _, err := MergeBlocklist(dir, nil); !errors.Is(err, baseline.ErrNewerFormat) {
		t.Errorf("a newer file gave %v", err)
	}
}

func TestCopiesOfABlocklistAgreeWhateverTheirClocks(t *testing.T) {
	a, b := t.TempDir(), t.TempDir()
	decide := func(dir string, block ToolBlock) {
		check(ChangeBlocklist(dir, func([]ToolBlock) ([]ToolBlock, error) { return []ToolBlock{block}, nil }))
	}
	decide(a, ToolBlock{Tool: "refund", Time: time.Now().Add(time.Hour)})
	decide(b, ToolBlock{Tool: "search", Time: time.Now()})
	stale := must(MergeBlocklist(b, must(MergeBlocklist(a, nil))))
	decide(b, ToolBlock{Tool: "refund", Time: time.Now(), Lifted: true})
	merged := must(MergeBlocklist(a, must(MergeBlocklist(b, stale))))
	if got := NewBlocklist(a, nil).Tools("shop"); !slices.Equal(got, []string{"search"}) || string(merged) != string(must(MergeBlocklist(b, merged))) {
		t.Errorf("it blocks %v, by %s", got, merged)
	}
}
