package replay

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/mcpvigil/mcpvigil/internal/judge/finding"
	"github.com/mcpvigil/mcpvigil/internal/judge/resultdiff"
	"github.com/mcpvigil/mcpvigil/record"
)

const (
	maxRows  = 8   // of an example
	maxShown = 400 // bytes of one side of a row
	nothing  = "(nothing)"
)

// example returns the rows that show a cause on one call.
func (r *run) example(why cause, a affected) []record.ReplayDifference {
	switch why {
	case causeSlower:
		return []record.ReplayDifference{{
			Place: "the time", Before: fastest(a.before).Round(100 * time.Microsecond).String(), After: fastest(a.after).Round(time.Millisecond).String(),
		}}
	case causeFails, causeFlaky:
		failed := a.after[slices.IndexFunc(a.after, func(one *answer) bool { return !one.ok() && !one.Untested })]
		result := a.before[0].Result
		shown := string(result.Raw())
		for block := range result.Get("content").Items() {
			shown = cmp.Or(block.Get("text").Text(), shown)
			break
		}
		return []record.ReplayDifference{{Place: "the outcome", Before: r.scrub(shown, maxShown), After: string(failed.Outcome) + ": " + r.scrub(failed.Failure, maxShown)}}
	default:
		return rowsOf(r.redactedDifferences(a))
	}
}

// redactedDifferences finds a call's differences again in its redacted results.
// A piece of a result cannot be redacted, since only its surroundings may show that it is a secret.
func (r *run) redactedDifferences(a affected) []resultdiff.Difference {
	first := func(answers []*answer) resultdiff.Result {
		one := answers[max(slices.IndexFunc(answers, (*answer).ok), 0)]
		return resultdiff.Result{Value: r.redacted(one.Result), At: one.at}
	}
	type place struct {
		kind       resultdiff.Kind
		path, word string
	}
	wanted := map[place]bool{}
	for _, d := range a.differences {
		wanted[place{d.Kind, d.Path, d.Word}] = true
	}
	return slices.DeleteFunc(resultdiff.Compare(first(a.before), first(a.after)), func(d resultdiff.Difference) bool {
		return !wanted[place{d.Kind, d.Path, d.Word}] || r.excuse(a.call, &d) != ""
	})
}

// rowsOf shows each line of prose once, and all that one list lost or gained in one row.
func rowsOf(differences []resultdiff.Difference) (rows []record.ReplayDifference) {
	if len(differences) == 0 {
		return []record.ReplayDifference{{Place: "the result", Before: "(redacted)", After: "(redacted, and another value)"}}
	}
	lists := map[string]int{}
	seen := map[[2]string]bool{}
	for _, d := range differences {
		before, after := cmp.Or(d.BeforeLine, d.Before), cmp.Or(d.AfterLine, d.After)
		if seen[[2]string{before, after}] {
			continue
		}
		seen[[2]string{before, after}] = true
		inList := d.BeforeLine == "" && (d.Kind == resultdiff.Removed || d.Kind == resultdiff.Added)
		if at, found := lists[d.Path]; found && inList {
			rows[at].Before, rows[at].After = appendLine(rows[at].Before, before), appendLine(rows[at].After, after)
		} else if len(rows) < maxRows {
			if inList {
				lists[d.Path] = len(rows)
			}
			if d.BeforeLine != "" {
				d.Word = ""
			}
			rows = append(rows, record.ReplayDifference{
				Place: finding.Excerpt(d.Place(), "", maxShown), Before: finding.Excerpt(before, d.Before, maxShown), After: finding.Excerpt(after, d.After, maxShown),
			})
		}
	}
	for i := range rows {
		rows[i].Before, rows[i].After = cmp.Or(finding.Excerpt(rows[i].Before, "", maxShown), nothing), cmp.Or(finding.Excerpt(rows[i].After, "", maxShown), nothing)
	}
	return rows
}

func appendLine(lines, line string) string {
	if len(lines) > maxShown {
		return lines
	}
	return strings.Trim(lines+"\n"+line, "\n")
}
