package replay

import "github.com/mcpvigil/mcpvigil/record"

var (
	argumentsRejected = record.Rule{
		ID: "replay/arguments-rejected", Title: "The candidate rejects calls that agents make", Severity: record.SeverityHigh,
		Meaning:     "Recorded calls that worked do not fit the candidate's input schema, or name a tool that it does not list. Agents that have learnt the old form will fail.",
		Example:     "412 calls pass limit as a string, and the new schema wants a number.",
		Remediation: "Keep accepting the old arguments, or move the callers first. If a tool is listed only for some users, replay with such a user's credentials.",
	}
	nowFails = record.Rule{
		ID: "replay/now-fails", Title: "A call that worked now fails", Severity: record.SeverityHigh,
		Meaning:     "A recorded call that succeeded gives an error on the candidate, or no answer, each time that it is sent. It is medium if it fails only sometimes.",
		Example:     `get_order {"id":"A-1"} gave the order, and now gives "unknown column".`,
		Remediation: "Run the call against the candidate and read its log. If the object is only missing from the candidate's data, replay with `--control` on the same data.",
	}
	resultChanged = record.Rule{
		ID: "replay/result-changed", Title: "A call gives another result", Severity: record.SeverityHigh,
		Meaning: "Beyond the noise that repeats showed, a result has other values, items or order, or has another shape: a field is lost or has another type. " +
			"It is medium if all that is missing was put there by recorded writes that were not replayed.",
		Example:     "search_files found three files, and now finds none.",
		Remediation: "Restore the behaviour, or waive the finding if the change is meant. If the data has changed since the recording, replay with `--control`.",
	}
	fieldsAdded = record.Rule{
		ID: "replay/fields-added", Title: "A result has new fields", Severity: record.SeverityLow,
		Meaning:     "A result holds members that it did not. Few callers mind, but each one costs tokens and may show more than was meant.",
		Example:     "get_user now also returns internal_notes.",
		Remediation: "Check that agents are meant to see them.",
	}
	slower = record.Rule{
		ID: "replay/slower", Title: "A tool is slower", Severity: record.SeverityLow,
		Meaning:     "Most of a tool's calls took over twice as long as before and 100 ms more, and so did the fastest of four tries. It is medium against a control.",
		Example:     "search took 20 ms, and now takes 900 ms.",
		Remediation: "Profile the call on the candidate. Without `--control`, the network or the machine may be the cause.",
	}
)

// Rules describes the rules of a replay.
func Rules() []record.Rule {
	return []record.Rule{argumentsRejected, fieldsAdded, nowFails, resultChanged, slower}
}
