package baseline

import (
	"runtime"
	"testing"

	"github.com/mcpvigil/mcpvigil/record"
)

func TestAQueryDoesNotWaitForAnObserverThatWaitsForTheFiles(t *testing.T) {
	dir := t.TempDir()
	tracker := new(Trackers).For(dir, "shop")
	tool := Definition{record.KindTool, "refund", []byte(`{"name":"refund"}`)}
	observed := make(chan struct{})
	err := locked(Path(dir, "shop"), func() error {
		go func() {
			defer close(observed)
			tracker.Observe(Listing{Kind: record.KindTool, Definitions: []Definition{tool}, Complete: true})
		}()
		for tracker.Approved(record.KindTool, "refund") == nil {
			runtime.Gosched()
		}
		if tracker.Learnt(record.KindTool) {
			t.Error("a baseline that is not saved counts as learnt")
		}
		return nil
	})
	<-observed
	if err != nil || tracker.Err() != nil || !tracker.Learnt(record.KindTool) {
		t.Errorf("the query held up the save: %v, %v", err, tracker.Err())
	}
}
