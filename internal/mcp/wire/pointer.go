package wire

import (
	"strconv"
	"strings"
)

var (
	stepEscaper   = strings.NewReplacer("~", "~0", "/", "~1")
	stepUnescaper = strings.NewReplacer("~1", "/", "~0", "~")
)

// JoinPointer writes member names and positions as a JSON pointer (RFC 6901).
func JoinPointer(steps ...string) (pointer string) {
	for _, step := range steps {
		pointer += "/" + stepEscaper.Replace(step)
	}
	return pointer
}

// SplitPointer is the inverse of JoinPointer.
func SplitPointer(pointer string) []string {
	steps := strings.Split(pointer, "/")[1:]
	for i, step := range steps {
		steps[i] = stepUnescaper.Replace(step)
	}
	return steps
}

// Descend follows member names and positions as far as they lead, and reports
// whether that is all the way.
func (v Value) Descend(steps []string) (nearest Value, found bool) {
	for _, step := range steps {
		next := v.Get(step)
		if index, err := strconv.Atoi(step); err == nil && index >= 0 {
			for item := range v.Items() {
				if index--; index < 0 {
					next = item
					break
				}
			}
		}
		if !next.Exists() {
			return v, false
		}
		v = next
	}
	return v, true
}
