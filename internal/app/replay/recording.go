package replay

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/mcpvigil/mcpvigil/internal/judge/resultdiff"
	"github.com/mcpvigil/mcpvigil/internal/mcp/toolcall"
	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
	"github.com/mcpvigil/mcpvigil/record"
)

const maxTools = 10_000

// tool is what a replay knows of one tool that was called.
type tool struct {
	toolcall.Tool
	name   string
	uses   int
	schema *SchemaCheck
	// checked counts the calls whose arguments were recorded, and failures those that failed.
	checked, failures int
	calls             []*call
	noise             resultdiff.Noise
	slow              *call // the example, if the tool is slower
}

// read takes in the recording in one pass, and in bounded memory.
func (r *run) read() error {
	var parser wire.Parser
	var target string
	err := r.Recording(func(ex *record.Exchange) error {
		switch {
		case ex.Origin == record.OriginScan || ex.From == record.Server:
		case ex.Method == "tools/list" && ex.Response != nil:
			r.noteListing(ex.Response.Raw)
		case ex.Method != "tools/call":
		case r.summary.Recorded > 0 && ex.Target != target:
			return fmt.Errorf("the recording holds calls of both %.80q and %.80q; name the one to replay, as in: replay NAME --traffic FILE", target, ex.Target)
		default:
			target = ex.Target
			params, arguments := paramsOf(&parser, ex)
			r.add(ex, params, arguments)
			if r.summary.Recorded%4096 == 0 {
				r.progress("reading", 0)
				return r.candidate.Stopped()
			}
		}
		return nil
	})
	r.Name = cmp.Or(r.Name, target, "default")
	switch {
	case err != nil:
		return err
	case r.summary.Recorded == 0:
		return errors.New("the recording holds no tool call of an agent; record some through serve or wrap first, or check the target's name and --since")
	case r.summary.Checked == 0:
		return errors.New("the recording holds no call's arguments, as under capture: metadata; record with capture: full, then replay")
	}
	return nil
}

// noteListing remembers the definitions that agents were shown.
func (r *run) noteListing(response []byte) {
	if r.control != nil || bytes.Equal(response, r.lastListing) {
		return
	}
	r.lastListing = response
	root, _ := wire.Parse(response) // a broken one lists nothing
	for definition := range root.Get("result").Get("tools").Items() {
		name := definition.Get("name").Text()
		if earlier := r.earlier[name]; len(r.earlier) < maxTools && !bytes.Equal(earlier.Raw(), definition.Raw()) {
			r.earlier[name], _ = wire.Parse(bytes.Clone(definition.Raw())) // so that the rest of the page is not held
			if t := r.tools[name]; t != nil {
				t.schema.setBefore(definition)
			}
		}
	}
}

func (r *run) toolNamed(name string) *tool {
	if r.tools[name] == nil && len(r.tools) < maxTools {
		listed, _ := r.candidate.Tools()
		t := &tool{Tool: listed[name], name: name, schema: NewSchemaCheck(r.earlier[name], listed[name].Definition)}
		if r.control != nil {
			present, _ := r.control.Tools()
			t.schema.setBefore(present[name].Definition)
			if other, found := present[name]; !found {
				t.Refusal = cmp.Or(t.Refusal, "the control does not list the tool")
			} else if t.Writes = t.Writes || other.Writes; t.Refusal == "" && other.Refusal != "" {
				t.Refusal = "on the control, " + other.Refusal
			}
		}
		if !t.Definition.Exists() {
			t.Refusal = "the candidate does not list the tool"
		}
		r.tools[name] = t
	}
	return r.tools[name]
}

func (r *run) add(ex *record.Exchange, params, arguments wire.Value) {
	r.summary.Recorded++
	if !ex.Time.IsZero() {
		r.summary.From, r.summary.To = cmp.Or(r.summary.From, ex.Time), ex.Time
	}
	t := r.toolNamed(cmp.Or(params.Get("name").Text(), ex.Name))
	if t == nil {
		r.notReplayed.add("", fmt.Sprintf("only the first %d tools are replayed", maxTools), 1)
		return
	}
	t.uses++
	if arguments.Exists() {
		t.checked++
		r.summary.Checked++
	}
	if !worked(ex) {
		t.failures++
	}
	if t.schema.breaks(ex, arguments) {
		r.summary.Rejected++
		r.callers.add(callerOf(ex))
		return
	}
	if !r.sends() {
		return
	}
	this := &recorded{
		position: r.summary.Recorded, tool: t, session: callerOf(ex), arguments: arguments.Raw(), worked: worked(ex), at: ex.Time, took: ex.Duration,
	}
	if ex.Response != nil {
		this.response = ex.Response.Raw
	}
	reason := cmp.Or(t.Refusal, r.obstacle(ex, params, arguments))
	if t.Writes && this.worked {
		r.writes.add(arguments, this.position, reason == "")
	}
	if reason != "" {
		r.notReplayed.add(t.name, reason, 1)
	} else {
		// No two calls are the same if a write that is replayed lies between them.
		if t.Writes {
			r.epoch++
		}
		if c := r.sampler.add(this, arguments, r.epoch); c != nil {
			c.needs = r.recent.dependencies(this, 0)
		}
	}
	if this.worked && this.response != nil && arguments.Exists() {
		r.recent.add(this, reason == "")
	}
}

// obstacle says why a recorded call cannot be sent again and compared, or is empty.
func (r *run) obstacle(ex *record.Exchange, params, arguments wire.Value) string {
	answered := []record.Outcome{"", record.OutcomeOK, record.OutcomeToolError, record.OutcomeRPCError, record.OutcomeTransportError}
	for text := range arguments.Strings() {
		if wire.HasPlaceholder(text.Bytes()) {
			return "an argument was redacted in the recording"
		}
	}
	switch {
	case !arguments.Exists():
		return "its arguments were not recorded"
	case ex.Outcome == record.OutcomeInputRequired || params.Get("requestState").Exists() || params.Get("inputResponses").Exists():
		return "it asked for a user's input"
	case !slices.Contains(answered, ex.Outcome):
		return "it ended as " + string(ex.Outcome)
	case r.control != nil:
	case params.Get("task").Exists():
		return "it ran as a task; --control can compare it"
	case worked(ex) && (ex.Response == nil || len(ex.Response.Raw) == 0):
		return "its result was not recorded; --control can compare it"
	}
	return ""
}
