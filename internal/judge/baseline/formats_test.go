package baseline

import (
	"errors"
	"os"
	"testing"
)

func TestNewerPendingChangesAreNeverOverwritten(t *testing.T) {
	const newer = `{"mcpvigil_pending":2,"changes":{}}`
	tracker, path := newTracker(t)
	tracker.Observe(listing(t, anyone, "a: A"))
	if err := os.WriteFile(pendingPath(path), []byte(newer), 0o600); err != nil {
		t.Fatal(err)
	}
	expect(t, Track(path, nil), listing(t, anyone, "a: B"), "description a")
	if _, err := Approve(path, Approval{}); !errors.Is(err, ErrNewerFormat) || string(must(os.ReadFile(pendingPath(path)))) != newer {
		t.Errorf("got %v, and the file holds %s", err, must(os.ReadFile(pendingPath(path))))
	}
}
