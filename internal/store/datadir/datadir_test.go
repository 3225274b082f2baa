package datadir

import (
	"strings"
	"sync"
	"testing"
)

func TestRacingProcessesAgreeOnTheKey(t *testing.T) {
	dir := t.TempDir() + "/new"
	keys := make([]string, 8)
	var racers sync.WaitGroup
	for i := range keys {
		racers.Go(func() {
			key, err := Key(dir)
			if keys[i] = string(key); err != nil {
				t.Error(err)
			}
		})
	}
	racers.Wait()
	for _, key := range keys {
		if len(key) < 32 || key != keys[0] {
			t.Fatalf("keys differ or are short: %q", keys)
		}
	}
}

func TestAnAnnouncementCountsOnlyWhileTheFolderIsHeld(t *testing.T) {
	dir := t.TempDir()
	claim, err := NewClaim(dir)
	if err != nil {
		t.Fatal(err)
	}
	if err := claim.Announce(Daemon{URL: "http://127.0.0.1:1"}); err != nil {
		t.Fatal(err)
	}
	if daemon, running := FindDaemon(dir); !running || daemon.URL == "" {
		t.Errorf("the daemon was not found: %+v", daemon)
	}
	if _, err := NewClaim(dir); err == nil || !strings.Contains(err.Error(), "another mcpvigil") {
		t.Errorf("a second claim gave %v", err)
	}
	if err := claim.lock.Unlock(); err != nil { // as after kill -9
		t.Fatal(err)
	}
	if _, running := FindDaemon(dir); running {
		t.Error("a dead daemon was trusted")
	}
}
