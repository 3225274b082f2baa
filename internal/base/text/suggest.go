package text

import (
	"fmt"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Nearest returns the choice that given most resembles, if any is close.
func Nearest[S ~string](given string, choices []S) (nearest S, found bool) {
	given = strings.ToLower(given)
	best := max(2, len(given)/3) + 1
	for _, choice := range choices {
		lower := strings.ToLower(string(choice))
		distance := levenshtein.ComputeDistance(given, lower)
		if len(given) >= 4 && strings.Contains(lower, given) {
			distance = min(distance, 2)
		}
		if distance < best {
			nearest, found, best = choice, true, distance
		}
	}
	return nearest, found
}

// Hint names the nearest choice, or else lists them.
func Hint[S ~string](given string, choices []S) string {
	if nearest, found := Nearest(given, choices); found {
		return fmt.Sprintf("did you mean %q?", nearest)
	}
	if len(choices) == 0 {
		return "there are none"
	}
	const most = 24
	var names []string
	for _, choice := range choices[:min(len(choices), most)] {
		names = append(names, string(choice))
	}
	if len(choices) > most {
		names = append(names, "…")
	}
	return "choose from " + strings.Join(names, ", ")
}

// RuleHint is Hint for rule ids, which are too many to list and are often
// typed without their family.
func RuleHint(given string, ids []string) string {
	_, name, hasFamily := strings.Cut(given, "/")
	if !hasFamily {
		name = given
	}
	nearest, found := Nearest(given, ids)
	for _, id := range ids {
		if !found && name != "*" && (strings.HasSuffix(id, "/"+name) || id == given+"/*") {
			nearest, found = id, true
		}
	}
	if !found {
		return "`mcpvigil rules` lists them"
	}
	return fmt.Sprintf("did you mean %q?", nearest)
}
