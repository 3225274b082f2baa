package analyzers

import (
	"slices"
	"strings"

	"github.com/mcpvigil/mcpvigil/analyzers/internal/rule"
	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
	"github.com/mcpvigil/mcpvigil/record"
)

const (
	maxTasks    = 4096
	maxTaskName = 512
)

// followTask links a task's outcome to its tool, which only the first call names.
func (e *Engine) followTask(ex *rule.Exchange) {
	switch ex.Method {
	case "tools/call":
		if ex.Outcome == record.OutcomeOK && len(ex.Name) <= maxTaskName {
			e.tasks.Add(strings.Clone(ex.Operation), strings.Clone(ex.Name))
		}
	case "tasks/get", "tasks/result", "notifications/tasks":
		if name, known := e.tasks.Get(ex.Operation); known {
			ex.Task = rule.Task{Name: name, Tool: e.calledTool(ex, name)}
		}
	}
}

// hashState replaces the requestState in a redacted message's params or result.
// Servers seal anything into it, and whoever holds it can finish the call.
// Equal states stay equal, so that an export is judged as the traffic was.
func (e *Engine) hashState(message *record.Message, holder string) {
	root, _ := wire.Parse(message.Raw) // redaction keeps JSON valid
	if state := root.Get(holder).Get("requestState"); state.Kind() == wire.String {
		start := state.Offset()
		message.Raw = slices.Concat(message.Raw[:start], []byte(`"`+e.keyed(state.Text())+`"`), message.Raw[start+len(state.Raw()):])
	}
}
