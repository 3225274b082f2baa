package storage

import (
	"bufio"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"strconv"
	"testing"
	"time"

	"github.com/mcpvigil/mcpvigil/configs"
	"github.com/mcpvigil/mcpvigil/record"
)

// The test binary plays a child's role when childRole is set.
const (
	childRole = "MCPVIGIL_TEST_STORAGE_CHILD"

	victimCalls, victimNoise = 40, 600
)

var (
	victimSettings = configs.Recording{MaxSize: 1 << 20} // small, so that kills also hit retention
	childRoles     = map[string]func(args []string){"victim": victim}
)

func TestMain(m *testing.M) {
	if role := childRoles[os.Getenv(childRole)]; role != nil {
		role(os.Args[1:])
		return
	}
	os.Exit(m.Run())
}

func child(t *testing.T, role string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), must(os.Executable()), args...)
	cmd.Env, cmd.Stderr = append(os.Environ(), childRole+"="+role), os.Stderr
	return cmd
}

func victimBatch(sequence int) record.Batch {
	batch := calls(sequence, victimCalls, victimNoise)
	batch.Findings = []record.Finding{finding("search", record.LifetimeEvent, epoch)}
	return batch
}

// victim prints each sequence once it is acknowledged. Like a real writer, it
// starts over from the first that was not.
func victim(args []string) {
	store := must(Open(Options{Dir: args[0], Recording: victimSettings, Logger: quiet}))
	for sequence := must(strconv.Atoi(args[1])) + 1; ; sequence++ {
		must(store.Append(victimBatch(sequence)))
		fmt.Println(sequence)
	}
}

func TestWhatWasAcknowledgedSurvivesFiftyKills(t *testing.T) {
	random, dir, acknowledged := rand.New(rand.NewPCG(7, 8)), t.TempDir(), 0
	for kill := range 50 {
		cmd := child(t, "victim", dir, strconv.Itoa(acknowledged))
		out := must(cmd.StdoutPipe())
		check(t, cmd.Start())
		lines := bufio.NewReader(out)
		// Some kills land while the store is created or opened.
		if kill%5 != 0 {
			if _, err := lines.Peek(1); err != nil {
				t.Fatalf("run %d stored nothing: %v", kill, cmd.Wait())
			}
		}
		time.Sleep(time.Duration(random.IntN(20_000)) * time.Microsecond)
		check(t, cmd.Process.Kill())
		for line, err := lines.ReadString('\n'); err != io.EOF; line, err = lines.ReadString('\n') {
			acknowledged = must(strconv.Atoi(line[:len(line)-1]))
		}
		_ = cmd.Wait() // it was killed

		store := open(t, dir, victimSettings)
		_, last := wantRun(t, store, victimNoise)
		sightings := 0
		for _, f := range must(store.Findings(FindingQuery{})) {
			sightings += int(f.Count)
		}
		// The batch in flight may be stored, its finding first.
		if stored := last / victimCalls; last%victimCalls != 0 || stored < acknowledged || sightings < stored ||
			sightings > acknowledged+1 || store.db().Stats().SetAside != 0 {
			t.Fatalf("kill %d: %d batches acknowledged, %d exchanges and %d sightings stored, %+v", kill, acknowledged, last, sightings, store.db().Stats())
		}
		check(t, store.Close())
	}
}
