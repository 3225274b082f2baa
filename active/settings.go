package active

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/mcpvigil/mcpvigil/active/internal/probe"
	"github.com/mcpvigil/mcpvigil/configs"
	"github.com/mcpvigil/mcpvigil/internal/base/text"
	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
	"github.com/mcpvigil/mcpvigil/record"
)

// ErrAboveCeiling is the error for settings that ask for more than a target allows.
var ErrAboveCeiling = errors.New("more than the target allows")

// Settings is what one scan asks for. The zero value runs every family and
// calls the read-only tools, as far as the target's ceiling allows.
type Settings struct {
	// Calls is which tools may be called.
	Calls configs.Calls `json:"calls,omitempty"`
	// Tools, if set, are the only ones called, whatever their hints.
	Tools     []string `json:"tools,omitempty"`
	SkipTools []string `json:"skip_tools,omitempty"`
	// ReplayWrites names the tools that may write whose recorded calls may be sent again, many times.
	ReplayWrites []string `json:"replay_writes,omitempty"`
	// Arguments gives working arguments by tool or prompt, each a JSON object in a string.
	Arguments map[string]string `json:"arguments,omitempty"`

	// Seed repeats a scan. The default is a random one, which the result names.
	Seed *uint64 `json:"seed,omitempty"`
	// DryRun lists what the server offers and returns the plan, and sends nothing else.
	DryRun bool `json:"dry_run,omitempty"`
	// Preflight only checks that there are tools and that one of them answers.
	Preflight bool `json:"preflight,omitempty"`
	// Revision pins the revision. The default is the newest that the server speaks.
	Revision record.Revision `json:"revision,omitempty"`

	// Profile is one of Profiles. Only replaces it with a list of Families, and Skip takes some away.
	Profile string   `json:"profile,omitempty"`
	Only    []string `json:"only,omitempty"`
	Skip    []string `json:"skip,omitempty"`

	Limits Limits `json:"limits,omitzero"`
}

// Limits bound a scan. Zero means the default.
type Limits struct {
	// Rate is in requests a second: 1,000 for a command, 250 on loopback and 25 elsewhere.
	Rate float64 `json:"rate,omitempty"`
	// Concurrency is how many requests may be in flight: 5.
	Concurrency int `json:"concurrency,omitempty"`
	// Requests is the budget: 20,000.
	Requests int `json:"requests,omitempty"`
	// DurationSeconds is the time limit of the scan: 900.
	DurationSeconds float64 `json:"duration_seconds,omitempty"`
	// TimeoutSeconds is the time limit of one request: 10.
	TimeoutSeconds float64 `json:"timeout_seconds,omitempty"`
}

func (l Limits) validate() error {
	for _, limit := range []struct {
		name        string
		value, most float64
	}{
		{"rate", l.Rate, 100_000},
		{"concurrency", float64(l.Concurrency), 64},
		{"request budget", float64(l.Requests), 10_000_000},
		{"time limit in seconds", l.DurationSeconds, 7 * 24 * 3600},
		{"timeout in seconds", l.TimeoutSeconds, 3600},
	} {
		if !(limit.value >= 0 && limit.value <= limit.most) {
			return fmt.Errorf("the %s is %v; it must be above 0 and at most %.0f", limit.name, limit.value, limit.most)
		}
	}
	return nil
}

func (l Limits) resolve(target configs.Target) probe.Limits {
	rate := 25.0
	if len(target.Command) > 0 {
		rate = 1000
	} else if probe.IsLocal(target) {
		rate = 250
	}
	seconds := func(count float64) time.Duration { return time.Duration(count * float64(time.Second)) }
	return probe.Limits{
		Rate: cmp.Or(l.Rate, rate), Concurrency: cmp.Or(l.Concurrency, 5), Requests: cmp.Or(l.Requests, 20_000),
		Duration: seconds(cmp.Or(l.DurationSeconds, 900)), Timeout: seconds(cmp.Or(l.TimeoutSeconds, 10)),
	}
}

var levels = []configs.Calls{configs.CallsNone, configs.CallsReadOnly, configs.CallsAll}

// Validate reports settings that cannot work or that ask for more than the
// ceiling, without contacting the server. Whether a named tool is read-only is
// known only once it is listed, so Scan too may return ErrAboveCeiling.
func Validate(options Options) error {
	if (options.Target.URL == "") == (len(options.Target.Command) == 0) {
		return errors.New("a scan needs either a URL or a command")
	}
	if options.Calls != "" && !slices.Contains(levels, options.Calls) {
		return fmt.Errorf("calls cannot be %q; %s", options.Calls, text.Hint(string(options.Calls), levels))
	}
	if options.Calls == configs.CallsNone && len(options.Tools) > 0 {
		return errors.New("calls is none, yet tools to call are named; drop one of the two")
	}
	if options.Revision != "" && !options.Revision.Known() {
		return fmt.Errorf("unknown revision %q; %s", options.Revision, text.Hint(string(options.Revision), record.Revisions()))
	}
	arguments := options.arguments()
	for _, name := range slices.Sorted(maps.Keys(arguments)) {
		if value, err := wire.Parse([]byte(arguments[name])); err != nil || value.Kind() != wire.Object {
			return fmt.Errorf(`the arguments for %q are not a JSON object, such as {"id":"A-1"}`, name)
		}
	}
	_, err := options.families()
	return cmp.Or(err, options.Limits.validate(), options.withinCeiling(), options.validateCredentials())
}

func (o *Options) ceiling() configs.Calls {
	if o.Ceiling == nil {
		return configs.CallsAll
	}
	return cmp.Or(o.Ceiling.Calls, configs.CallsNone)
}

func (o *Options) allowsStress() bool { return o.Ceiling == nil || o.Ceiling.Stress }

func (o *Options) withinCeiling() error {
	ceiling := o.ceiling()
	if slices.Index(levels, o.Calls) > slices.Index(levels, ceiling) {
		return fmt.Errorf("calls %q is %w: its active.calls (--active-calls) is %q", o.Calls, ErrAboveCeiling, ceiling)
	}
	for _, tool := range slices.Concat(o.Tools, o.ReplayWrites) {
		if ceiling == configs.CallsNone && !slices.Contains(o.Ceiling.Tools, tool) {
			return o.toolAboveCeiling(tool)
		}
	}
	for _, tool := range o.ReplayWrites {
		if ceiling != configs.CallsAll && !slices.Contains(o.Ceiling.Tools, tool) {
			return o.toolAboveCeiling(tool)
		}
	}
	return nil
}

func (o *Options) toolAboveCeiling(tool string) error {
	return fmt.Errorf("calling %q is %w: its active.calls (--active-calls) is %q, and active.tools does not name it",
		tool, ErrAboveCeiling, o.ceiling())
}

func (o *Options) consent() probe.Consent {
	consent := probe.Consent{Calls: cmp.Or(o.Calls, configs.CallsReadOnly), Only: o.Tools, Skip: o.SkipTools}
	if o.Calls == "" && o.Ceiling != nil {
		consent.Also = o.Ceiling.Tools
		if o.ceiling() == configs.CallsNone {
			consent.Calls = configs.CallsNone
		}
	}
	return consent
}

func (o *Options) arguments() map[string]string {
	arguments := map[string]string{}
	maps.Copy(arguments, o.Target.Active.Arguments)
	maps.Copy(arguments, o.Arguments)
	return arguments
}

// checkNames holds the named tools against the listing. A misspelt tool to
// skip is refused too, or the one that was meant would be called.
func (o *Options) checkNames(s *probe.Scan) error {
	var listed []string
	for _, subject := range s.Subjects {
		if subject.Kind == record.KindTool {
			listed = append(listed, subject.Name)
		}
	}
	for _, name := range slices.Concat(o.Tools, o.ReplayWrites, o.SkipTools) {
		_, misspelt := text.Nearest(name, listed)
		if s.Tool(name) == nil && (misspelt || !slices.Contains(o.SkipTools, name)) {
			return fmt.Errorf("the server lists no tool %q; %s", name, s.Scrub(text.Hint(name, listed), 400))
		}
	}
	for _, name := range o.Tools {
		if o.ceiling() != configs.CallsAll && s.Tool(name).MayWrite && !slices.Contains(o.Ceiling.Tools, name) {
			return o.toolAboveCeiling(name)
		}
	}
	return nil
}
