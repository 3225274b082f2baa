package storage

import (
	"bytes"
	"crypto/rand"
	"testing"
)

func TestAFormat1BackupRestoresTheFilesBesideTheDatabases(t *testing.T) {
	dir := t.TempDir()
	check(t, restore(dir, bytes.NewReader(readFile("testdata/format1", "backup-of-files.tar.gz"))))
	for name, want := range map[string]string{
		"last-served.yaml": "3221225473", "baselines/shop.json": "Finds orders.",
		"enforcement/shop.held.json": `"ambiguous"`, "enforcement/shop.lifts.json": "tool/approved",
	} {
		if !bytes.Contains(readFile(dir, name), []byte(want)) {
			t.Errorf("%s lacks %s", name, want)
		}
	}

	// No fixture holds a key.
	key := rand.Text()
	check(t, restore(dir, bytes.NewReader(archiveOf("mcpvigil-backup.json", `{"format":1}`, "key", key, "state.db", string(readFile(dir, stateFile))))))
	if got := string(readFile(dir, "key")); got != key {
		t.Errorf("the key is %q", got)
	}
}
