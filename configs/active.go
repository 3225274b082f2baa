package configs

import "time"

// Calls is which tools a scan may call.
type Calls string

// The levels of consent, narrowest first.
const (
	CallsNone     Calls = "none"
	CallsReadOnly Calls = "read-only"
	CallsAll      Calls = "all"
)

// Active is the most that a scan may do to a target.
type Active struct {
	// Calls is the ceiling. Unset, a monitored target allows none.
	Calls Calls `yaml:"calls"`
	// Tools may be called whatever Calls and their hints say.
	Tools []string `yaml:"tools"`
	// Stress allows load and oversized-input probes.
	Stress bool `yaml:"stress"`
	// Every, if set, scans the target on this schedule.
	Every time.Duration `yaml:"every"`
	// Headers are the scan's own credentials. Recorded ones are never used.
	Headers map[string]string `yaml:"headers"`
}
