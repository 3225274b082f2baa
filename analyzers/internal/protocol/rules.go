// Package protocol judges traffic against the MCP specification.
//
// Every rule keeps to three principles. A finding names the side at fault, and
// a client's is never more severe than low. Negotiation is no fault: a server that
// does not speak the stateless revision is not held to it. And a rule about
// something that did not happen needs a session that was seen whole.
package protocol

import (
	"slices"

	"github.com/mcpvigil/mcpvigil/analyzers/internal/rule"
	"github.com/mcpvigil/mcpvigil/record"
)

// Rules returns the family's rules.
func Rules() []rule.Rule {
	return slices.Concat(envelopeRules, idRules, shapeRules, toolRules, errorRules, handshakeRules, capabilityRules,
		metaRules, statelessRules, httpRules, streamRules, sessionRules, mirrorRules, progressRules, listRules,
		contentRules, roundRules, clientFeatureRules, taskRules)
}

// The revisions, by what each brought.
const (
	first           = record.Revision20241105
	withStreamable  = record.Revision20250326
	withElicitation = record.Revision20250618
	withTasks       = record.Revision20251125
	stateless       = record.Revision20260728
)

// between lists the revisions from one to another, both included.
func between(from, to record.Revision) []record.Revision {
	return slices.DeleteFunc(record.Revisions(), func(r record.Revision) bool { return r < from || r > to })
}

var (
	handshakeEra = between(first, withTasks)
	sessionEra   = between(withStreamable, withTasks)
	statelessEra = between(stateless, stateless)
)

const (
	must   = record.LevelMust
	should = record.LevelShould

	info   = record.SeverityInfo
	low    = record.SeverityLow
	medium = record.SeverityMedium
)
