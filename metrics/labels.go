package metrics

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
	"github.com/mcpvigil/mcpvigil/record"
)

const (
	other        = "other"
	maxTargets   = 1000
	maxTools     = 200 // for each target
	maxToolLabel = 128
)

var knownMethods = func() map[string]string {
	known := map[string]string{}
	for method := range strings.FieldsSeq(`
		initialize ping server/discover subscriptions/listen completion/complete logging/setLevel
		tools/list tools/call prompts/list prompts/get
		resources/list resources/templates/list resources/read resources/subscribe resources/unsubscribe
		tasks/get tasks/list tasks/result tasks/update tasks/cancel
		sampling/createMessage elicitation/create roots/list
		notifications/initialized notifications/cancelled notifications/progress notifications/message
		notifications/tools/list_changed notifications/prompts/list_changed notifications/roots/list_changed
		notifications/resources/list_changed notifications/resources/updated
		notifications/subscriptions/acknowledged notifications/elicitation/complete
		notifications/tasks notifications/tasks/status`) {
		known[method] = method
	}
	return known
}()

var dropReasons = []string{
	string(record.OmittedTooLarge), string(record.OmittedUndecodable), string(record.OmittedShed),
	"queue_full", "store_error", "spool_full", "findings_full", other,
}

// target holds the bounded label values of one target, and their series.
type target struct {
	name   string
	tools  map[string]string
	series map[seriesKey]*series
}

type seriesKey struct {
	method, tool string
	outcome      record.Outcome
}

type series struct {
	requests    prometheus.Counter
	duration    prometheus.Observer
	resultBytes prometheus.Counter
}

func (m *Metrics) targetLabel(name string) string {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.target(name).name
}

func (m *Metrics) target(name string) *target {
	if t, known := m.targets[name]; known {
		return t
	}
	if name != other && (len(m.targets) >= maxTargets || !utf8.ValidString(name)) {
		return m.target(other)
	}
	t := &target{name: name, tools: map[string]string{}, series: map[seriesKey]*series{}}
	m.targets[name] = t
	m.recorded.WithLabelValues(name)
	for _, reason := range dropReasons {
		m.dropped.WithLabelValues(name, reason)
	}
	for _, outcome := range []record.Outcome{record.OutcomeOK, record.OutcomeRPCError, record.OutcomeTransportError} {
		m.series(t, seriesKey{"tools/call", other, outcome})
	}
	return t
}

func (m *Metrics) series(t *target, key seriesKey) *series {
	found, known := t.series[key]
	if !known {
		found = &series{requests: m.requests.WithLabelValues(t.name, key.method, key.tool, string(key.outcome))}
		t.series[key] = found
	}
	return found
}

func (t *target) learnListing(response []byte) {
	if len(t.tools) >= maxTools {
		return
	}
	root, _ := wire.Parse(response) // a broken listing lists nothing
	for tool := range root.Get("result").Get("tools").Items() {
		t.admit(tool.Get("name").Text())
	}
}

func (t *target) admit(tool string) {
	if tool != "" && len(t.tools) < maxTools && len(tool) <= maxToolLabel && utf8.ValidString(tool) {
		tool = strings.Clone(tool)
		t.tools[tool] = tool
	}
}

func (t *target) toolLabel(ex *record.Exchange) string {
	if ex.Method != "tools/call" {
		return ""
	}
	if tool, listed := t.tools[ex.Name]; listed {
		return tool
	}
	return other
}

func methodLabel(ex *record.Exchange) string {
	if method, known := knownMethods[ex.Method]; known {
		return method
	}
	return other
}

func reasonLabel(reason string) string {
	if slices.Contains(dropReasons, reason) {
		return reason
	}
	return other
}
