package mcptest

import (
	"os"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
)

// AwaitExit fails the test unless the process with this id, as a shell
// prints it, ends soon. An orphan that nobody reaps has ended.
func AwaitExit(t testing.TB, pid string) {
	t.Helper()
	pid = strings.TrimSpace(pid)
	number, err := strconv.Atoi(pid)
	if err != nil {
		t.Fatalf("%q is no process id", pid)
	}
	process, err := os.FindProcess(number)
	if err != nil {
		return
	}
	defer func() { _ = process.Release() }()
	for deadline := time.Now().Add(30 * time.Second); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		stat, _ := os.ReadFile("/proc/" + pid + "/stat")
		if process.Signal(syscall.Signal(0)) != nil || strings.Contains(string(stat), ") Z ") {
			return
		}
	}
	_ = process.Kill()
	t.Errorf("process %s was left behind", pid)
}
