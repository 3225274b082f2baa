// Package envrefs remembers which environment variables the loaded configs read
// for credentials, so that one target's command does not inherit another's key.
// Like the environment, it belongs to the whole process, and a reload only adds to it.
package envrefs

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

// credentialKey matches the dotted config keys whose values can hold a credential.
var credentialKey = regexp.MustCompile(`^(admin_tokens\.\d+\.token$|fleet\.(key|nats)$|otlp\.|` +
	`targets\..+\.(url$|(headers|env|command)\.|active\.(\w*headers|oauth|test_tokens)\.))`)

type reference struct{ key, variable string }

var (
	mu         sync.Mutex
	references = map[reference]bool{}
)

// Note records that the value of a dotted key reads a variable.
func Note(key, variable string) {
	if credentialKey.MatchString(key) {
		mu.Lock()
		defer mu.Unlock()
		references[reference{key, variable}] = true
	}
}

// Withheld returns the variables that a target's command must not inherit: those
// read for mcpvigil itself, for a scan or for another target, and not by its own command or env.
func Withheld(target string) (names []string) {
	mu.Lock()
	defer mu.Unlock()
	var own []string
	for r := range references {
		if strings.HasPrefix(r.key, "targets."+target+".env.") || strings.HasPrefix(r.key, "targets."+target+".command.") {
			own = append(own, r.variable)
		} else {
			names = append(names, r.variable)
		}
	}
	names = slices.DeleteFunc(names, func(name string) bool { return slices.Contains(own, name) })
	slices.Sort(names)
	return slices.Compact(names)
}
