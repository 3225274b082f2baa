package rules_test

import (
	"flag"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/mcpvigil/mcpvigil/internal/app/rules"
)

var update = flag.Bool("update", false, "rewrite the Rules column of docs/reference/requirements.md")

func rulesFor(requirement int) string {
	var links []string
	for _, rule := range rules.All() {
		if slices.Contains(rule.Requirements, requirement) {
			links = append(links, "[`"+rule.ID+"`](rules.md#"+strings.ReplaceAll(rule.ID, "/", "")+")")
		}
	}
	return strings.Join(links, ", ")
}

func TestEachRequirementHasItsRulesOrAReason(t *testing.T) {
	const (
		page         = "../../../docs/reference/requirements.md"
		requirements = 92
		// A row is | number | requirement | level | revisions | rules | not seen |.
		numberCell, rulesCell, reasonCell, cellCount = 1, 5, 6, 8
	)
	text, err := os.ReadFile(page)
	if err != nil {
		t.Fatal(err)
	}
	lines, seen := strings.Split(string(text), "\n"), 0
	for i, line := range lines {
		cells := strings.Split(line, "|")
		if len(cells) != cellCount || strings.TrimSpace(cells[numberCell]) != strconv.Itoa(seen+1) {
			continue
		}
		seen++
		want := rulesFor(seen)
		if strings.TrimSpace(cells[rulesCell]) != want && !*update {
			t.Errorf("requirement %d should list %s; run this test with -update", seen, want)
		}
		if want == "" && strings.TrimSpace(cells[reasonCell]) == "" {
			t.Errorf("requirement %d has neither a rule nor a reason", seen)
		}
		cells[rulesCell] = " " + want + " "
		lines[i] = strings.Join(cells, "|")
	}
	if seen != requirements {
		t.Errorf("the page has %d requirements in order, not %d", seen, requirements)
	}
	for _, rule := range rules.All() {
		if slices.ContainsFunc(rule.Requirements, func(number int) bool { return number < 1 || number > requirements }) {
			t.Errorf("%s names a requirement that is not on the page", rule.ID)
		}
	}
	if *update {
		if err := os.WriteFile(page, []byte(strings.Join(lines, "\n")), 0o644); err != nil {
			t.Fatal(err)
		}
	}
}
