package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestABackupMovesAStoreToAnotherFolder(t *testing.T) {
	from, to, file := t.TempDir(), filepath.Join(t.TempDir(), "new"), filepath.Join(t.TempDir(), "backup.tar.gz")
	if err := os.CopyFS(from, os.DirFS("../../storage/testdata/format1")); err != nil {
		t.Fatal(err)
	}
	for _, step := range []struct {
		dir    string
		args   []string
		status int
		want   string
	}{
		{to, []string{"store", "backup", file}, 2, "nothing to back up"},
		{to, []string{"store", "compact"}, 2, "holds no store"},
		{from, []string{"store", "backup", from}, 2, "no plain file"},
		{from, []string{"store", "backup", filepath.Join(to, "file")}, 2, "cannot write"},
		{from, []string{"store", "backup", file}, 0, "Backed up"},
		{to, []string{"store", "restore", filepath.Join(from, "batch")}, 2, "not a mcpvigil backup"},
		{to, []string{"store", "restore", "-"}, 2, "cannot restore standard input"},
		{to, []string{"store", "restore", file}, 0, "Restored"},
		{to, []string{"store", "restore", file}, 0, "before-restore-"},
		{to, []string{"store", "compact"}, 0, "Compacted"},
		{to, []string{"findings", "--format", "json"}, 0, `"refund"`},
	} {
		got := runCLI(t, append(step.args, "--data-dir", step.dir)...)
		if got.status != step.status || !strings.Contains(got.stdout+got.stderr, step.want) {
			t.Fatalf("%v gave %+v, want %q", step.args, got, step.want)
		}
	}
}
