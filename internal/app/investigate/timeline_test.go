package investigate

import (
	"fmt"
	"testing"
	"time"

	"github.com/mcpvigil/mcpvigil/internal/base/private"
	"github.com/mcpvigil/mcpvigil/internal/store/traffic"
	"github.com/mcpvigil/mcpvigil/record"
	"github.com/mcpvigil/mcpvigil/storage"
)

func TestProgressAndRoundsLieBeneathTheirOwnCall(t *testing.T) {
	store, err := storage.Open(storage.Options{Dir: t.TempDir()})
	if err != nil {
		t.Fatal(err)
	}
	defer store.Close()
	start := time.Now()
	call := func(second int, user, target, id, operation string) *record.Exchange {
		return &record.Exchange{
			Time: start.Add(time.Duration(second) * time.Second), Duration: 2 * time.Second,
			Target: target, Identity: user, Method: "tools/call", RequestID: id, Operation: operation,
		}
	}
	progress := func(second int, user string) *record.Exchange {
		ex := call(second, user, "shop", "", "")
		ex.Method, ex.Duration, ex.Parent = "notifications/progress", 0, &record.Parent{Method: "tools/call", ID: `"a"`}
		return ex
	}
	// Without sessions, callers use the same ids, and one caller uses an id again.
	_, err = store.Append(record.Batch{Writer: "w", Sequence: 1, Exchanges: []*record.Exchange{
		progress(1, "ann"), progress(1, "bob"), call(0, "ann", "shop", "a", "op"), call(3, "ann", "mail", "a", ""),
		call(6, "ann", "shop", "b", "op"), progress(10, "ann"), call(9, "ann", "shop", "a", ""),
	}})
	if err != nil {
		t.Fatal(err)
	}
	ids := func(rows []Row) (ids []uint64) {
		for _, row := range rows {
			ids = append(ids, row.ID)
		}
		return ids
	}
	timeline, err := TimelineOf(t.Context(), private.Get(store), traffic.Filter{Query: traffic.Query{Limit: 100}}, 4)
	got := ""
	for _, call := range timeline.Calls {
		got += fmt.Sprint(call.ID, ids(call.Steps), " ")
	}
	if err != nil || got != "7 [6] 4 [] 3 [1 5] " {
		t.Errorf("the timeline is %q, %v", got, err)
	}
	if detail, err := DetailOf(t.Context(), private.Get(store), 3); err != nil || fmt.Sprint(ids(detail.Related)) != "[1 5]" {
		t.Errorf("related are %v, %v", ids(detail.Related), err)
	}
}
