package replay_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"
)

var names = []string{"Ada", "Bram", "Cleo", "Dev", "Edda", "Finn", "Gus", "Hana"}

func inJSON(members func(*request) string) func(*request) string {
	return func(r *request) string {
		return fmt.Sprintf(`{"request":%q,"at":%q,"served":%d,"node":%q,"cache":%q,"tags":[%s],%s}`,
			r.id(), r.stamp(), r.count, r.instance, r.oneOf("hit", "miss"), r.shuffled([]string{`"a"`, `"b"`, `"c"`}, ","), members(r))
	}
}

func inProse(body func(*request) string) func(*request) string {
	return func(r *request) string {
		return fmt.Sprintf("Report %s of %s, call #%d\n%s\nRegions: %s.\nTook %dms (cache %s)",
			r.id(), r.now.Format(time.DateOnly), r.count, body(r), r.shuffled([]string{"north", "south", "west"}, ", "), r.IntN(9), r.oneOf("hit", "miss"))
	}
}

func reversedIf(r *request, items []string) []string {
	if r.broken {
		slices.Reverse(items)
	}
	return items
}

func TestPlantedRegressionsAreFoundAndTwinsAreQuiet(t *testing.T) {
	t.Parallel()
	f := fmt.Sprintf
	rows := func(r *request, count int, price string) []string {
		return each(count, func(i int) string {
			return f(`{"name":%q,"load":%d,"price":`+price+`,"row":%q}`, names[i], r.IntN(5), float64(r.n+i)+0.25, r.id())
		})
	}
	findRegressions(t, []tool{
		{name: "unit", answer: inJSON(func(r *request) string { return f(`"weight":%d`, r.n*either(r, 1, 1000)) })},
		{name: "rounding", answer: inJSON(func(r *request) string {
			return `"items":[` + r.shuffled(rows(r, 4, either(r, "%.2f", "%.0f")), ",") + "]"
		})},
		{name: "lost_field", answer: inJSON(func(r *request) string { return either(r, `"currency":"EUR",`, "") + `"total":5` })},
		{name: "lost_noisy_field", answer: inJSON(func(r *request) string { return either(r, f(`"trace":%q,`, r.id()), "") + `"total":5` })},
		{name: "default", answer: inJSON(func(r *request) string { return f(`"language":%q`, either(r, "en", "de")) })},
		{name: "reversed", answer: inJSON(func(r *request) string { return `"top":[` + strings.Join(reversedIf(r, rows(r, 4, "%.2f")), ",") + "]" })},
		{name: "unsorted", answer: inJSON(func(r *request) string {
			return `"top":[` + either(r, strings.Join(rows(r, 7, "%.2f"), ","), r.shuffled(rows(r, 7, "%.2f"), ",")) + "]"
		})},
		{name: "cut_list", answer: inJSON(func(r *request) string { return `"items":[` + r.shuffled(rows(r, either(r, 6, 5), "%.2f"), ",") + "]" })},
		{name: "retyped", answer: inJSON(func(r *request) string { return f(either(r, `"seq":%d`, `"seq":"%d"`), r.count) })},
		{name: "time_unit", answer: inJSON(func(r *request) string { return f(`"epoch":%d`, either(r, r.now.Unix(), r.now.UnixMilli())) })},
		{name: "new_error", answer: func(r *request) string { return either(r, "", strings.Repeat("!", r.n/5)) + r.id() }},
		{name: "prose_unit", answer: inProse(func(r *request) string { return f("It weighs %d %s.", r.n, either(r, "kg", "lb")) })},
		{name: "prose_rounding", answer: inProse(func(r *request) string {
			return f("Total "+either(r, "%.2f", "%.1f")+" EUR at %s, ticket %d", float64(r.n)+0.26, r.stamp(), r.IntN(9999))
		})},
		{name: "prose_lost_line", answer: inProse(func(r *request) string { return "Owner: Ada\n" + either(r, "Phone: 555\n", "") + "Seen: " + r.stamp() })},
		{name: "prose_default", answer: inProse(func(r *request) string { return "Shipping is " + either(r, "standard", "express") + " for " + r.id() })},
		{name: "prose_order", answer: inProse(func(r *request) string {
			return strings.Join(reversedIf(r, each(4, func(i int) string { return f("- %s scored %d (%dms)", names[i], 90-i, r.IntN(99)) })), "\n")
		})},
		{name: "prose_cut_list", answer: inProse(func(r *request) string {
			return r.shuffled(each(either(r, 6, 4), func(i int) string { return f("* %s, visit %s", names[i], r.id()) }), "\n")
		})},
		{name: "inline_cut_list", answer: inProse(func(r *request) string { return "On call are " + r.shuffled(names[:either(r, 5, 4)], ", ") + " today." })},
		{name: "table_column", answer: inProse(func(r *request) string {
			return r.shuffled(each(5, func(i int) string {
				return f("| %s | %d | %d | %s |", names[i], (i+r.n)*either(r, 1, 100), r.IntN(9), r.oneOf("up", "busy"))
			}), "\n")
		})},
		{name: "prose_off_by_one", answer: inProse(func(r *request) string { return f("Found %d matches in %d ms", r.n+either(r, 0, 1), r.IntN(50)) })},
	}, 18)
}
