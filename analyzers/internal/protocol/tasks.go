package protocol

import (
	"strings"
	"time"

	"github.com/mcpvigil/mcpvigil/analyzers/internal/rule"
	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
	"github.com/mcpvigil/mcpvigil/record"
)

var taskRules = []rule.Rule{
	{Exchange: taskSupport, Methods: []string{"tools/call"}, Rule: record.Rule{
		ID: "protocol/task-support", Title: "A call goes against the tool's taskSupport",
		Meaning:     "In 2025-11-25 a tool says whether it must, may or must not be called as a task.",
		Example:     `a call without "task" to a tool with "taskSupport":"required"`,
		Remediation: "Read execution.taskSupport before calling the tool.",
		Severity:    low, Level: must, Revisions: between(withTasks, withTasks), Clause: "basic/utilities/tasks", Requirements: []int{79},
	}},
	{Exchange: taskState, Methods: []string{
		"tools/call", elicit, "sampling/createMessage", "tasks/get", "tasks/cancel", "tasks/result", "notifications/tasks/status", "notifications/tasks",
	}, Rule: record.Rule{
		ID: "protocol/task-state", Title: "A task's state is impossible",
		Meaning: "A task has ISO 8601 times and never leaves completed, failed or cancelled. In 2025-11-25 it starts as working, and its result names it in _meta. " +
			"In the extension of 2026-07-28 it carries the result, error or inputRequests that its status calls for.",
		Example:     `tasks/get says "working" after it said "completed"`,
		Remediation: "Keep a task's state in one place, and refuse changes once it is final.",
		Severity:    low, Level: must, Revisions: between(withTasks, stateless), Clause: "basic/utilities/tasks", Requirements: []int{79, 81},
	}},
	{Exchange: eagerPolling, Methods: []string{"tasks/get"}, Rule: record.Rule{
		ID: "protocol/poll-interval", Title: "A task is polled faster than it asks",
		Meaning:     "A task suggests how often to poll it. This is reported after three polls in a row at under half that interval.",
		Example:     `tasks/get every 100 ms for a task with "pollInterval":5000`,
		Remediation: "Wait for the task's poll interval between requests.",
		Severity:    info, Level: should, Revisions: between(withTasks, stateless), Clause: "basic/utilities/tasks", Requirements: []int{82},
	}},
}

func taskSupport(p *rule.Pass, ex *rule.Exchange) {
	if ex.Tool == nil || !ex.Req.Params.Exists() {
		return
	}
	support, asTask := ex.Tool.Value.Get("execution").Get("taskSupport"), ex.Req.Params.Get("task").Given()
	switch {
	case support.Is("required") && !asTask:
		blame(p, ex, record.Client, rule.Problem{Key: "required", Message: "The client called a tool that requires a task without asking for one."})
	case asTask && !support.Is("required") && !support.Is("optional"):
		blame(p, ex, record.Client, rule.Problem{Key: "forbidden", Message: "The client asked for a task of a tool that does not support one."})
	}
}

// taskIn returns the task that ex shows, the side that runs it, and whether it is new.
func taskIn(ex *rule.Exchange) (task wire.Value, owner record.Side, created bool) {
	result := ex.Resp.Result
	switch {
	case strings.HasPrefix(ex.Method, "notifications/"):
		return ex.Req.Params, ex.From, false
	case ex.Method == "tasks/get" || ex.Method == "tasks/cancel":
		return result, ex.From.Other(), false
	case startsLegacyTask(ex):
		return result.Get("task"), ex.From.Other(), true
	case result.Get("resultType").Is("task"):
		return result, ex.From.Other(), true
	}
	return wire.Value{}, ex.From.Other(), false
}

// finalState is the terminal status of a task, and when it was first seen.
type finalState struct {
	status string
	at     time.Time
}

var taskPayloads = map[string]string{"completed": "result", "failed": "error", "input_required": "inputRequests"}

func taskState(p *rule.Pass, ex *rule.Exchange) {
	task, owner, created := taskIn(ex)
	report := func(key, message string, at wire.Value) {
		blameGeneral(p, ex, owner, rule.Problem{Key: key, At: at, Message: message})
	}
	if result := ex.Resp.Result; ex.Method == "tasks/result" && result.Exists() && !result.Get("_meta").Get("io.modelcontextprotocol/related-task").Exists() {
		report("related", "The result of a task does not name the task in _meta.", result)
	}
	if task.Get("taskId").Kind() != wire.String {
		return
	}
	p.Checked()
	status := task.Get("status").Text()
	payload := taskPayloads[status]
	switch {
	case created && !ex.Revision.Stateless() && status != "working":
		report("start", "A task did not start as working.", task)
	case !isTime(task.Get("createdAt")) || !isTime(task.Get("lastUpdatedAt")):
		report("time", "A task has a time that is not in ISO 8601.", task)
	case ex.Revision.Stateless() && !created && payload != "" && !task.Get(payload).Exists():
		report("payload", "A task that is "+status+" has no "+payload+".", task)
	}
	// A notification or an overlapping poll may have been overtaken on the way.
	// The time of creation tells a task from a later one that reuses its id.
	final, _ := lookUp[finalState](p, digestOf(ex.Session, ex.Identity, task.Get("taskId").Text(), task.Get("createdAt").Text()))
	switch {
	case final.status == "" && (status == "completed" || status == "failed" || status == "cancelled"):
		*final = finalState{status, endOf(ex)}
	case final.status != "" && final.status != status && ex.Method == "tasks/get" && ex.Time.After(final.at):
		report("final", "A task changed its status after it was "+final.status+".", task)
	}
}

// isTime leaves a missing time to the rules on shapes.
func isTime(v wire.Value) bool {
	const layout = "2006-01-02T15:04"
	text := v.Text()
	_, err := time.Parse(layout, text[:min(len(text), len(layout))])
	return err == nil || v.Kind() != wire.String
}

// polling is the latest poll of one task.
type polling struct {
	at       time.Time
	interval time.Duration
	early    int
}

func eagerPolling(p *rule.Pass, ex *rule.Exchange) {
	milliseconds, given := ex.Resp.Result.Get("pollIntervalMs").Int()
	if !given {
		milliseconds, _ = ex.Resp.Result.Get("pollInterval").Int()
	}
	last, _ := lookUp[polling](p, digestOf(ex.Session, ex.Identity, ex.Name))
	early := 0
	if ex.Time.Sub(last.at) < last.interval/2 {
		early = last.early + 1
	}
	const longest, threshold = 24 * 60 * 60 * 1000, 3
	*last = polling{ex.Time, time.Duration(min(max(milliseconds, 0), longest)) * time.Millisecond, early}
	if early >= threshold {
		blameGeneral(p, ex, ex.From, rule.Problem{Severity: info, Message: "The " + string(ex.From) + " polls a task more than twice as often as it asks."})
	}
}
