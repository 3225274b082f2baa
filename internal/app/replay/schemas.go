package replay

import (
	"cmp"
	"slices"
	"strings"

	"github.com/mcpvigil/mcpvigil/internal/mcp/schema"
	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
	"github.com/mcpvigil/mcpvigil/record"
)

const (
	maxCallers = 10_000 // that are told apart
	maxReasons = 20     // of one tool
)

// callers is a bounded set.
type callers map[string]bool

func (c callers) add(caller string) {
	if len(c) < maxCallers {
		c[caller] = true
	}
}

func callerOf(ex *record.Exchange) string { return cmp.Or(ex.Identity, ex.Session) }

// worked allows for a line that was written by hand, and has no outcome.
func worked(ex *record.Exchange) bool { return ex.Outcome == record.OutcomeOK || ex.Outcome == "" }

// paramsOf returns a call's params and its arguments. Both are absent if the request was not kept.
func paramsOf(parser *wire.Parser, ex *record.Exchange) (params, arguments wire.Value) {
	if ex.Request == nil {
		return params, arguments
	}
	root, _ := parser.Parse(ex.Request.Raw) // a broken one has no params
	params = root.Get("params")
	return params, wire.Arguments(params)
}

// SchemaCheck counts the recorded calls of one tool that a new definition would break.
type SchemaCheck struct {
	// Broken worked when they were recorded, and would now be rejected.
	Broken int

	before, after *schema.Schema
	missing       bool
	undecided     int
	callers       callers
	reasons       []*rejection
}

// rejection is one way in which calls break a schema.
type rejection struct {
	key, reason string
	calls       int
	smallest    string
}

// NewSchemaCheck takes a tool's two definitions. The earlier one may be unknown, and the later is absent if the tool is gone.
func NewSchemaCheck(before, after wire.Value) *SchemaCheck {
	c := &SchemaCheck{after: schema.Compile(after.Get("inputSchema")), missing: !after.Exists(), callers: callers{}}
	c.setBefore(before)
	return c
}

func (c *SchemaCheck) setBefore(definition wire.Value) {
	if definition.Exists() {
		c.before = schema.Compile(definition.Get("inputSchema"))
	}
}

// Callers counts those who made the broken calls.
func (c *SchemaCheck) Callers() int { return len(c.callers) }

// Add checks one recorded call.
func (c *SchemaCheck) Add(ex *record.Exchange) {
	_, arguments := paramsOf(new(wire.Parser), ex)
	c.breaks(ex, arguments)
}

func (c *SchemaCheck) breaks(ex *record.Exchange, arguments wire.Value) bool {
	if !worked(ex) || (!c.missing && !arguments.Exists()) {
		return false
	}
	key, reason := "missing", "the candidate does not list the tool"
	if !c.missing {
		result := c.after.Validate(arguments)
		if result.Status == schema.NotAnalysed {
			c.undecided++
		}
		// A server that took what its own schema forbids may well go on doing so.
		if result.Status != schema.Invalid || (c.before != nil && c.before.Validate(arguments).Status == schema.Invalid) {
			return false
		}
		place := withoutPositions(result.At.Pointer())
		place = strings.TrimPrefix(place, "/params/arguments")
		key, reason = place+" "+result.Reason, result.Reason
		if place != "" {
			reason = "at " + place + ", " + reason
		}
	}
	c.Broken++
	c.callers.add(callerOf(ex))
	at := slices.IndexFunc(c.reasons, func(r *rejection) bool { return r.key == key })
	if at < 0 && len(c.reasons) < maxReasons {
		at, c.reasons = len(c.reasons), append(c.reasons, &rejection{key: key, reason: reason})
	}
	if at >= 0 {
		r := c.reasons[at]
		if r.calls++; r.smallest == "" || (arguments.Exists() && len(arguments.Raw()) < len(r.smallest)) {
			r.smallest = string(arguments.Raw())
		}
	}
	return true
}

func withoutPositions(pointer string) string {
	steps := wire.SplitPointer(pointer)
	for i, step := range steps {
		if strings.Trim(step, "0123456789") == "" {
			steps[i] = "*"
		}
	}
	return wire.JoinPointer(steps...)
}
