package active_test

import (
	"flag"
	"runtime"
	"strconv"
	"testing"
)

// Most of these tests wait, for a delay to be proved or a timeout to pass, so
// more of them run at once than there are cores. -parallel still overrides it.
func TestMain(m *testing.M) {
	const least = 4
	_ = flag.Set("test.parallel", strconv.Itoa(max(least, runtime.GOMAXPROCS(0)))) // the flag exists
	m.Run()
}
