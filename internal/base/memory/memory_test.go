package memory

import (
	"math"
	"testing"
	"testing/fstest"
)

func TestTheConfigOutranksGOMEMLIMITWhichOutranksTheContainer(t *testing.T) {
	for _, c := range [][4]int64{{1, 2, 100, 1}, {0, 2, 100, 2}, {0, math.MaxInt64, 100, 80}, {0, math.MaxInt64, 0, 0}} {
		if got, _ := choose(c[0], c[1], c[2]); got != c[3] {
			t.Errorf("choose%v = %d, want %d", c[:3], got, c[3])
		}
	}
}

func TestTheContainersLimitIsTheLowestOfItsGroups(t *testing.T) {
	for name, c := range map[string]struct {
		groups string
		files  map[string]string
		want   int64
	}{
		"not Linux":    {},
		"v2":           {"0::/\n", map[string]string{"memory.max": "500\n"}, 500},
		"v2 unlimited": {"0::/\n", map[string]string{"memory.max": "max\n"}, 0},
		"a slice":      {"0::/a/b\n", map[string]string{"a/b/memory.max": "900\n", "a/memory.max": "300\n"}, 300},
		"v1":           {"5:cpu:/x\n4:memory:/docker/1\n", map[string]string{"memory/memory.limit_in_bytes": "700\n"}, 700},
		"v1 unlimited": {"4:memory:/\n", map[string]string{"memory/memory.limit_in_bytes": "9223372036854771712\n"}, 0},
	} {
		root := fstest.MapFS{"proc/self/cgroup": {Data: []byte(c.groups)}}
		for file, text := range c.files {
			root["sys/fs/cgroup/"+file] = &fstest.MapFile{Data: []byte(text)}
		}
		if got := containerLimit(root); got != c.want {
			t.Errorf("%s: got %d, want %d", name, got, c.want)
		}
	}
}

func TestBusyTargetsStayWithinTheBudgetAndLeaveRoom(t *testing.T) {
	budget.Store(200 << 20)
	defer budget.Store(0)
	var busy [2]Account
	for i := range busy {
		for busy[i].Add(64 << 10) {
			continue
		}
		defer busy[i].Release(busy[i].Held())
	}
	var quiet Account
	defer quiet.Release(1 << 20)
	if !quiet.Add(1<<20) || InFlight() > 50<<20 {
		t.Errorf("the accounts hold %d bytes", InFlight())
	}
	if got := QueueLimit(128 << 20); got != 50<<20 {
		t.Errorf("QueueLimit = %d", got)
	}
}
