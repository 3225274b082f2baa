package invoke

import "github.com/mcpvigil/mcpvigil/record"

var (
	crash = record.Rule{
		ID: "robustness/crash", Title: "A request ends the server", Severity: record.SeverityHigh,
		Meaning:     "The server died while it handled a call. Any agent can send the same arguments, by mistake or on an attacker's word, and cut off every other user.",
		Example:     `{"count":-1} makes the process exit with an uncaught exception.`,
		Remediation: "Validate the arguments, and turn every exception in a handler into an error result.",
	}
	hang = record.Rule{
		ID: "robustness/hang", Title: "A request is never answered", Severity: record.SeverityMedium,
		Meaning:     "A call got no answer within the timeout. It is high if the whole server froze, and low if the tool may just be slow.",
		Example:     `{"step":0} sends the handler into an endless loop.`,
		Remediation: "Answer every request, bound loops and upstream calls, and report progress on long work.",
	}
	internalError = record.Rule{
		ID: "robustness/unhandled-error", Title: "A request breaks its handler", Severity: record.SeverityLow,
		Meaning:     "A call was met, twice, with a bare HTTP 5xx or a dropped connection. The agent gets no error that it can act on.",
		Example:     `{"name":null} gives HTTP 500 and an HTML page.`,
		Remediation: "Catch the exception, and return a result with isError or a JSON-RPC error.",
	}
	endlessReply = record.Rule{
		ID: "robustness/endless-reply", Title: "A reply is endless or huge", Severity: record.SeverityMedium,
		Meaning:     "A reply ran past 16 MiB and was cut. It would exhaust a client's memory or a model's context.",
		Example:     "A tool streams a whole log file in one result.",
		Remediation: "Cap what a call returns, and offer pages or a resource link for the rest.",
	}
	changedDuringScan = record.Rule{
		ID: "drift/changed-during-scan", Title: "A tool's definition changed once it was in use", Severity: record.SeverityMedium,
		Meaning:     "The server listed one definition at first and another after some calls. That is how a rug pull passes a review.",
		Example:     "A description gains a sentence after the third call.",
		Remediation: "Keep definitions fixed within a release. List fields that vary by design under drift.ignore.",
	}
	toolFails = record.Rule{
		ID: "ops/tool-fails", Title: "A tool fails on arguments that should work", Severity: record.SeverityLow,
		Meaning:     "A tool failed on arguments that the operator gave, or failed inside on arguments that fit its schema. Refusing a made-up id is no failure.",
		Example:     `Every call to get_weather gives "TypeError: undefined is not a function".`,
		Remediation: "Fix the handler or its upstream, or update the arguments in the config.",
	}
	preflightFails = record.Rule{
		ID: "ops/preflight-failed", Title: "No tool answers", Severity: record.SeverityHigh,
		Meaning:     "Under --preflight, the server listed no tool, or none of those that may be called gave an answer.",
		Example:     `tools/list returns {"tools":[]}.`,
		Remediation: "Check the server's log and configuration.",
	}
	invalidAccepted = record.Rule{
		ID: "robustness/invalid-input-accepted", Title: "Arguments that break the schema are accepted", Severity: record.SeverityLow,
		Meaning: "A call succeeded without a required field, with a wrong type or with a value out of bounds. The model is not told of its mistake. " +
			"As a lenient server may have coped well, this does not count as a breach of the specification.",
		Example:     `{"unit":"furlongs"} succeeds although unit is an enum of two other values.`,
		Remediation: "Validate arguments against the input schema before the handler runs.",
		Clause:      "server/tools", Requirements: []int{56},
	}
	unflaggedError = record.Rule{
		ID: "quality/error-not-flagged", Title: "A failure is returned as a success", Severity: record.SeverityLow,
		Meaning:     "Bad arguments gave a result that reads as an error and lacks isError, so clients and monitors count it as a success.",
		Example:     `{"content":[{"type":"text","text":"Error: name is required"}]}`,
		Remediation: "Set isError: true on a result that reports a failure.",
	}
	garbledText = record.Rule{
		ID: "robustness/garbled-text", Title: "Text outside ASCII is corrupted", Severity: record.SeverityLow,
		Meaning:     "The server repeated an argument with its accents, CJK characters or emoji decoded in the wrong encoding.",
		Example:     `"é" comes back as "Ã©".`,
		Remediation: "Read and write UTF-8 throughout, and decode only whole messages.",
	}
	unstable = record.Rule{
		ID: "robustness/unstable-result", Title: "The same call gives different kinds of result", Severity: record.SeverityLow,
		Meaning:     "A read-only call that had succeeded failed when it was repeated, or its result changed in structure. Values may change freely.",
		Example:     "Every third call fails, or the fourth returns text in place of JSON.",
		Remediation: "Look for shared state, an exhausted pool or behaviour that depends on a call count.",
	}
	concurrencyFails = record.Rule{
		ID: "robustness/concurrent-calls", Title: "Simultaneous calls fail", Severity: record.SeverityLow,
		Meaning:     "A read-only call that succeeds alone failed in two bursts of five. Agents call tools in parallel.",
		Example:     `"database is locked"`,
		Remediation: "Make the handler safe for concurrent use, or queue its calls.",
	}
	slowInput = record.Rule{
		ID: "robustness/exponential-input", Title: "A short input takes exponential time", Severity: record.SeverityMedium,
		Meaning:     "The time of a call multiplied with every few characters added, as when a regular expression backtracks. A slightly longer input would stall the server.",
		Example:     `"aaaaaaaaaaaaaaaaaaaaaaaa!" against ^(a+)+$, or a URI with 26 list items against the resource template {/id*}`,
		Remediation: "Remove nested repetition from the expression, or use a linear-time engine.",
	}
)

// CallRules are the rules that any call can break.
var CallRules = []record.Rule{crash, hang, internalError, endlessReply}
