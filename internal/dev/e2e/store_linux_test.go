package e2e

import (
	"testing"

	"golang.org/x/sys/unix"

	"github.com/mcpvigil/mcpvigil/internal/dev/mcptest"
	"github.com/mcpvigil/mcpvigil/internal/dev/mcptest/product"
)

func TestStoreOnAFullDiskCountsItsLossesAndRecovers(t *testing.T) {
	folder, daemon := servedFolder(t)
	// With a limit of 0, every write of the daemon's to a file fails.
	limitFiles := func(size uint64) {
		if err := unix.Prlimit(daemon.Pid(), unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: size, Max: unix.RLIM_INFINITY}, nil); err != nil {
			t.Fatal(err)
		}
	}
	sightings, secret := folder.Findings("--rule=leak/secret")[0].Count, mcptest.NewSecrets(4).GitHub()
	limitFiles(0)
	mustContain(t, product.Echo(t, daemon.URL("default"), secret), secret)
	product.Eventually(t, "the loss", func() bool { return daemon.Metric("mcpvigil_exchanges_dropped_total", "store_error") == 1 })
	mustEqual(t, "failing", daemon.Metric("mcpvigil_store_failing"), 1)
	mustKeepItsJudgement(t, folder)

	limitFiles(unix.RLIM_INFINITY)
	product.Echo(t, daemon.URL("default"), "afterwards")
	product.Eventually(t, "the recovery", func() bool { return daemon.Metric("mcpvigil_store_failing") == 0 })
	mustEqual(t, "exchanges", len(folder.Traffic()), 3)
	mustEqual(t, "sightings", folder.Findings("--rule=leak/secret")[0].Count, sightings+1)
}
