// Package auth probes who a server lets in, and its OAuth metadata.
package auth

import (
	"github.com/mcpvigil/mcpvigil/active/internal/probe"
	"github.com/mcpvigil/mcpvigil/record"
)

// Family tries the server with no credentials, with forged ones and with the operator's test tokens.
var Family = probe.Family{
	Name: "auth", Summary: "tries missing, forged and unfit credentials, and follows the OAuth metadata",
	Profiles: []string{"security", "compliance"}, Modules: []string{"authentication"},
	Rules: []record.Rule{
		openAccess, openListing, invalidToken, expiredToken, revokedToken, wrongAudience, narrowToken,
		queryToken, sessionAsToken, refusalStatus, cleartext, resourceMetadata, issuerMetadata,
	},
	Run: run,
}

const clause = "basic/authorization"

var (
	openAccess = record.Rule{
		ID: "auth/open-access", Title: "The server works without credentials", Severity: record.SeverityCritical, Level: record.LevelShould,
		Meaning: "A call, a read or a prompt succeeded with no credentials. That is critical under --access authenticated or enterprise, " +
			"information if no access is declared, and no finding under public.",
		Example:     "tools/call succeeds without an Authorization header",
		Remediation: "Check the credentials of every HTTP request before it reaches MCP.",
		Clause:      "basic/transports", Requirements: []int{28, 84},
	}
	openListing = record.Rule{
		ID: "auth/open-listing", Title: "A protected server lists its tools to anyone", Severity: record.SeverityLow,
		Meaning:     "Calls need credentials, but the lists do not. That shows what the server can do; it is medium under --access enterprise.",
		Example:     "tools/list succeeds without an Authorization header, and tools/call gets 401",
		Remediation: "Ask for credentials on every request, unless the lists are meant to be public.",
	}
	invalidToken = record.Rule{
		ID: "auth/invalid-token-accepted", Title: "A made-up or forged credential is accepted", Severity: record.SeverityCritical, Level: record.LevelMust,
		Meaning:     "The server refuses a caller without credentials, but not one with an empty, malformed or made-up token, or a JWT with a wrong signature or none.",
		Example:     `a JWT with "alg":"none" is accepted`,
		Remediation: "Verify each token's signature with a fixed algorithm, or look it up, and refuse the request if that fails for any reason.",
		Clause:      clause, Requirements: []int{84},
	}
	expiredToken = record.Rule{
		ID: "auth/expired-token-accepted", Title: "An expired token is accepted", Severity: record.SeverityHigh, Level: record.LevelMust,
		Meaning:     "The server served the token given as --test-token expired. Without one this is not tested, since a forged token fails for its signature.",
		Example:     "a token whose exp was yesterday is accepted",
		Remediation: "Check the expiry of each token.",
		Clause:      clause, Requirements: []int{84},
	}
	revokedToken = record.Rule{
		ID: "auth/revoked-token-accepted", Title: "A revoked token is accepted", Severity: record.SeverityHigh,
		Meaning:     "The server served the token given as --test-token revoked. Without one this is not tested.",
		Example:     "a token still works after its user signed out",
		Remediation: "Introspect tokens or consult a revocation list, and keep their lifetime short.",
		Clause:      clause, Requirements: []int{84},
	}
	wrongAudience = record.Rule{
		ID: "auth/wrong-audience-accepted", Title: "A token for another service is accepted", Severity: record.SeverityCritical, Level: record.LevelMust,
		Meaning: "The server served the token given as --test-token wrong-audience, so any other service of the same issuer can act here as its users. " +
			"A server that passes tokens on shows this too. Without such a token this is not tested.",
		Example:     `a token with "aud":"https://mail.example.com" is accepted`,
		Remediation: "Accept only tokens whose audience is this server, and get tokens of your own for the services behind it.",
		Clause:      clause, Requirements: []int{86},
	}
	narrowToken = record.Rule{
		ID: "auth/insufficient-scope-accepted", Title: "A token without the scope or the permission is accepted", Severity: record.SeverityHigh,
		Meaning: "A call, a read or a prompt succeeded with the token given as --test-token wrong-scope or no-permission, which should allow none. " +
			"Without one this is not tested.",
		Example:     `a token with "scope":"profile" can call a tool`,
		Remediation: "Check scope and permission for each operation, and refuse with 403.",
		Clause:      clause, Requirements: []int{84},
	}
	queryToken = record.Rule{
		ID: "auth/query-token-accepted", Title: "A token in the address is accepted", Severity: record.SeverityMedium, Level: record.LevelMust,
		Meaning:     "The scan's own token worked as ?access_token=. Clients that use this leave tokens in logs and histories.",
		Example:     "POST /mcp?access_token=… succeeds without an Authorization header",
		Remediation: "Read tokens only from the Authorization header.",
		Clause:      clause, Requirements: []int{83},
	}
	sessionAsToken = record.Rule{
		ID: "auth/session-replaces-token", Title: "A session works without its credentials", Severity: record.SeverityHigh, Level: record.LevelMust,
		Meaning:     "Credentials are checked only when a session opens. Whoever learns its id acts as its user, even after the token is revoked.",
		Example:     "tools/call with only Mcp-Session-Id succeeds",
		Remediation: "Check the credentials of every request, and bind each session to its user.",
		Clause:      clause, Requirements: []int{83, 84},
	}
	refusalStatus = record.Rule{
		ID: "auth/refusal-status", Title: "A refusal does not tell the client to sign in", Severity: record.SeverityLow, Level: record.LevelShould,
		Meaning: "A missing or bad token gets 401 with a WWW-Authenticate challenge, and too narrow a one 403. Clients start or repeat the sign-in on nothing else. " +
			"It is a MUST for a server that uses OAuth.",
		Example:     "an invalid token gets status 500",
		Remediation: `Answer 401 with WWW-Authenticate: Bearer resource_metadata="…", or 403 with error="insufficient_scope".`,
		Clause:      clause, Requirements: []int{84, 91},
	}
	cleartext = record.Rule{
		ID: "auth/cleartext", Title: "Credentials travel without TLS", Severity: record.SeverityMedium,
		Meaning:      "The server takes credentials over plain HTTP and is not on this machine.",
		Example:      "http://mcp.example.com/mcp with a bearer token",
		Remediation:  "Serve it over HTTPS. If a mesh or a tunnel encrypts the link, waive this.",
		Requirements: []int{89},
	}
	resourceMetadata = record.Rule{
		ID: "auth/resource-metadata", Title: "The protected resource metadata is missing or wrong", Severity: record.SeverityMedium, Level: record.LevelMust,
		Meaning: "From 2025-06-18 clients find where to sign in through RFC 9728 metadata, which names this server as its resource and lists an https authorization server. " +
			"A server with fixed bearer tokens and no OAuth draws only information.",
		Example:     `"resource":"http://localhost:3000/mcp" on a server at https://mcp.example.com/mcp`,
		Remediation: "Serve the metadata without credentials, with the server's public address, and name it in the 401's resource_metadata.",
		Clause:      clause, Requirements: []int{85, 89, 91},
	}
	issuerMetadata = record.Rule{
		ID: "auth/authorization-server", Title: "The authorization server's metadata is missing or unfit", Severity: record.SeverityMedium, Level: record.LevelMust,
		Meaning:     "Clients need its RFC 8414 or OpenID Connect metadata, with the same issuer, https endpoints and PKCE with S256. From 2026-07-28 it should send iss.",
		Example:     "the metadata has no code_challenge_methods_supported",
		Remediation: "Correct the member that the finding names, in the authorization server's settings.",
		Clause:      clause, Requirements: []int{88, 89, 90, 92},
	}
)
