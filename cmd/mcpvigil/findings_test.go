package main

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/mcpvigil/mcpvigil/internal/app/report"
)

func TestFindingsComeInEveryFormatWithoutAVerdict(t *testing.T) {
	data, folder := t.TempDir(), t.TempDir()
	if err := os.CopyFS(data, os.DirFS("../../storage/testdata/format1")); err != nil {
		t.Fatal(err)
	}
	list := func(flags ...string) outcome {
		return runCLI(t, append([]string{"findings", "--data-dir", data}, flags...)...)
	}
	list("-o", folder)
	verdict := regexp.MustCompile(`PASS|FAIL|Verdict|"verdict"|<verdict| policy`)
	for _, format := range report.Formats() {
		got := list("--format", format.Name, "-o", "-")
		saved, err := os.ReadFile(filepath.Join(folder, format.FileName))
		for _, text := range []string{got.stdout, string(saved)} {
			if got.status != 0 || err != nil || !strings.Contains(text, "refund") || verdict.MatchString(text) {
				t.Errorf("%s: status %d, %v, verdict %q in %.300s", format.Name, got.status, err, verdict.FindString(text), text)
			}
		}
	}

	path := filepath.Join(folder, "open.sarif")
	for want, flags := range map[string][]string{`"runs"`: {"-o", path}, "For evidence": {"--format", "text", "-o", path}} {
		list(flags...)
		if saved, err := os.ReadFile(path); !strings.Contains(string(saved), want) {
			t.Errorf("%v wrote %.100s, %v", flags, saved, err)
		}
	}
}
