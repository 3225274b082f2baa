package proxy_test

import (
	"os"
	"testing"

	"github.com/mcpvigil/mcpvigil/proxy"
)

func TestNoKeyIsWrittenIntoTheWorkingFolder(t *testing.T) {
	t.Chdir(t.TempDir())
	_, err := proxy.ForwardCA("")
	if written, _ := os.ReadDir("."); err == nil || len(written) > 0 {
		t.Errorf("the error is %v, and %d files were written", err, len(written))
	}
}
