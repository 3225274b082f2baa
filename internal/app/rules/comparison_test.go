package rules_test

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/mcpvigil/mcpvigil/internal/app/rules"
	"github.com/mcpvigil/mcpvigil/internal/dev/mcptest"
	"github.com/mcpvigil/mcpvigil/internal/judge/modules"
)

var (
	peerKey  = regexp.MustCompile(`\b(?:IA|MV|TE)(?:-[A-Z0-9]+)+(?:\.\.[A-Z0-9])?`)
	ruleName = regexp.MustCompile("`([a-z]+/[a-z0-9-]+)`")
)

func readFile(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

func TestTheComparisonNamesOnlyRulesThatExist(t *testing.T) {
	var named []string
	for _, match := range ruleName.FindAllStringSubmatch(readFile(t, "../../../docs/guides/comparison.md"), -1) {
		named = append(named, match[1])
	}
	if len(named) == 0 {
		t.Fatal("the page names no rule")
	}
	for _, rules := range modules.Rules {
		named = append(named, rules...)
	}
	for _, id := range named {
		if _, found := rules.Find(id); !found {
			t.Errorf("%s is no rule", id)
		}
	}
}

// keysOfRows returns the keys in the first cell of each table row. A range such
// as IA-AUP-A..C gives its members, and the security classes get their prefix.
func keysOfRows(page string, visit func(key, row string)) {
	heading := ""
	for row := range strings.Lines(page) {
		if strings.HasPrefix(row, "#") {
			heading = row
		}
		cells := strings.Split(row, "|")
		if len(cells) < 3 || cells[0] != "" {
			continue
		}
		keys := peerKey.FindAllString(cells[1], -1)
		if strings.Contains(heading, "keys IA-SEC-") {
			for _, class := range regexp.MustCompile(`[A-Z]{2,}`).FindAllString(cells[1], -1) {
				keys = append(keys, "IA-SEC-"+class)
			}
		}
		for _, key := range keys {
			first, last, isRange := strings.Cut(key, "..")
			if !isRange {
				visit(key, row)
				continue
			}
			for c := first[len(first)-1]; c <= last[0]; c++ {
				visit(first[:len(first)-1]+string(c), row)
			}
		}
	}
}

func TestTheComparisonServesEveryKey(t *testing.T) {
	var wanted []string
	keysOfRows(readFile(t, mcptest.Data(t, "peer-checklist.md")), func(key, _ string) { wanted = append(wanted, key) })
	for _, sample := range []string{"IA-SEC-OSA", "IA-AUP-M", "MV-AUTH-9", "TE-OUT"} {
		if !slices.Contains(wanted, sample) {
			t.Fatalf("the checklist was misread: %s is not among its %d keys", sample, len(wanted))
		}
	}
	served := map[string]bool{}
	keysOfRows(readFile(t, "../../../docs/guides/comparison.md"), func(key, row string) {
		served[key] = served[key] || strings.Contains(row, "`")
		if !slices.Contains(wanted, key) {
			t.Errorf("%s is not in the checklist", key)
		}
	})
	for _, key := range wanted {
		if served[key] == (key == "IA-LLM") {
			t.Errorf("%s: names a rule or a command = %v", key, served[key])
		}
	}
}
