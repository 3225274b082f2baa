package main

import (
	"bytes"
	"os"
	"strings"
	"testing"
)

func TestTheServedPageIsCurrent(t *testing.T) {
	read := func(path string) []byte {
		content, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		return bytes.ReplaceAll(content, []byte("\r\n"), []byte("\n"))
	}
	page, err := render(read("../../../docs/guides/runbook.md"))
	if err != nil || !bytes.Equal(page, read("../../app/admin/runbook.html")) {
		t.Errorf("runbook.html is out of date; run go generate ./internal/app/admin (%v)", err)
	}
}

func TestALinkToAnotherPageBecomesItsPath(t *testing.T) {
	page, err := render([]byte("Run `a <b>`, see [`c`](#c) and [d](../architecture.md).\n\n| e | f |\n|---|---|\n| g | h |\n"))
	if err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{
		`<p>Run <code>a &lt;b&gt;</code>, see <a href="#c"><code>c</code></a> and d <small>(docs/architecture.md)</small>.</p>`, "<td>g</td>",
	} {
		if !strings.Contains(string(page), want) {
			t.Errorf("no %s in %s", want, page)
		}
	}
}
