package e2e

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/mcpvigil/mcpvigil/internal/dev/mcptest"
	"github.com/mcpvigil/mcpvigil/internal/dev/mcptest/product"
)

// servedFolder has a baseline, a finding and two exchanges.
func servedFolder(t *testing.T) (*product.Folder, *product.Daemon) {
	folder := product.NewFolder(t)
	daemon := folder.Serve("--upstream", product.NewStub(t).Endpoint)
	product.Send(t, daemon.URL("default"), "tools/list")
	product.Echo(t, daemon.URL("default"), mcptest.NewSecrets(4).GitHub())
	product.Eventually(t, "both are recorded", func() bool { return daemon.Metric("mcpvigil_exchanges_recorded_total") == 2 })
	return folder, daemon
}

func mustKeepItsJudgement(t *testing.T, folder *product.Folder) {
	t.Helper()
	mustContain(t, folder.Must("findings"), "leak/secret")
	mustContain(t, folder.Must("baseline", "show", "default"), "echo")
}

func TestStoreOfARunningDaemonIsBackedUpAndRestored(t *testing.T) {
	folder, _ := servedFolder(t)
	other := product.NewFolder(t)
	backup := other.WriteFile("backup.tar.gz", folder.Must("store", "backup", "-"))
	mustContain(t, folder.Run("store", "restore", backup).Stderr, "stop it first")
	mustContain(t, folder.Run("store", "compact").Stderr, "stop it first")
	other.Must("store", "restore", backup)
	mustEqual(t, "exchanges", len(other.Traffic()), 2)
	mustKeepItsJudgement(t, other)
}

func TestStoreSetsARecordingAsideThatIsDamagedWhileServing(t *testing.T) {
	folder, daemon := servedFolder(t)
	if err := os.Truncate(filepath.Join(folder.Dir, "traffic.db"), 5000); err != nil {
		t.Skip("this system protects a mapped file:", err)
	}
	mustContain(t, product.Echo(t, daemon.URL("default"), "afterwards"), "afterwards")
	product.Eventually(t, "recording goes on", func() bool { return daemon.Metric("mcpvigil_exchanges_recorded_total") == 3 })
	mustEqual(t, "set aside", daemon.Metric("mcpvigil_store_set_aside_files"), 1)
	mustEqual(t, "the next id", folder.Traffic()[0].ID, 3)
	mustKeepItsJudgement(t, folder)
}
