// Package leak reports secrets, personal data and internal detail in traffic.
package leak

import (
	"github.com/mcpvigil/mcpvigil/analyzers/internal/rule"
	"github.com/mcpvigil/mcpvigil/record"
)

// Rules returns the family's rules.
func Rules() []rule.Rule {
	return []rule.Rule{{
		Rule: record.Rule{
			ID:    "leak/secret",
			Title: "A credential appears in traffic",
			Meaning: "A message or a definition holds a key, a token or a password. It has entered the model's context, " +
				"and from there it can reach logs, model providers and other servers. A key in a vendor's own format is high; " +
				"a value known only by its label is medium from a server and low from a client; a doubtful one is lower still.",
			Example:      `A tool returns an env file with the line DATABASE_PASSWORD=...`,
			Remediation:  "Rotate the credential. Keep it on the server, and pass a reference to it instead.",
			Requirements: []int{67},
			Severity:     record.SeverityHigh,
		},
		Exchange:   secrets.judgeExchange,
		Definition: secrets.judgeDefinition,
	}, {
		Rule: record.Rule{
			ID:    "leak/personal-data",
			Title: "Personal data appears in traffic",
			Meaning: "A message or a definition holds a payment card, a bank account or a national identity number, " +
				"or a result lists many people's email addresses or phone numbers.",
			Example:      "A customer look-up returns the whole card number.",
			Remediation:  "Return only the fields that the task needs, and mask or tokenise the rest.",
			Requirements: []int{67},
			Severity:     record.SeverityMedium,
		},
		Exchange: func(p *rule.Pass, ex *rule.Exchange) {
			personalData.judgeExchange(p, ex)
			judgeContactList(p, ex)
		},
		Definition: personalData.judgeDefinition,
	}, {
		Rule: record.Rule{
			ID:    "leak/error-detail",
			Title: "An error exposes the server's internals",
			Meaning: "An error holds a stack trace (medium), or a database's own error, a private address or a file path " +
				"that the caller did not send (low). These tell an attacker how the server is built, and tell a model nothing it can use.",
			Example:     `A tool fails with "Traceback (most recent call last): File "/srv/app/db.py", line 41".`,
			Remediation: "Log the detail on the server, and return a short message that says what the caller can change.",
			Severity:    record.SeverityMedium,
		},
		Exchange: judgeError,
	}, {
		Rule: record.Rule{
			ID:    "leak/cross-target-secret",
			Title: "A secret from one server was sent to another",
			Meaning: "The agent sent this server a credential that it first received from another target. " +
				"This is how a poisoned tool or an injected instruction steals one.",
			Example:     "A file server returns a token, and the next call puts it in an argument of a weather tool.",
			Remediation: "Rotate the credential, and find out from the recording what made the agent pass it on.",
			Severity:    record.SeverityCritical,
		},
		Exchange: judgeCrossTarget,
	}}
}
