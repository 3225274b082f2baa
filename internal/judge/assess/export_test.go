package assess

import "slices"

// NamedRules returns every rule pattern that this package relies on.
func NamedRules() []string {
	var patterns []string
	for _, entry := range membership {
		patterns = append(patterns, entry.rules...)
	}
	for _, item := range directory {
		patterns = append(patterns, item.rules...)
	}
	slices.Sort(patterns)
	return slices.Compact(patterns)
}
