// Package caller says which exchanges, of any target, were made by the same agent or user.
package caller

import "github.com/mcpvigil/mcpvigil/record"

// Basis is how a caller was recognised.
type Basis uint8

// The bases, strongest first.
const (
	// Identity is the value of identity_header, a JWT's issuer and subject, or a credential.
	Identity Basis = iota + 1
	// Wrappers are the stdio servers on one data folder, which one person runs.
	Wrappers
	// Session is a conversation without a credential. It does not reach across targets.
	Session
	// Anonymous stands for all requests with neither a credential nor a session.
	Anonymous
)

// ID is equal for the exchanges of one caller.
type ID struct {
	Basis Basis
	// Key is the keyed hash of the identity or session, or the wrappers' replica.
	Key string
}

// Of returns the caller of an exchange that has been analysed.
func Of(ex *record.Exchange) ID {
	switch {
	case ex.Identity != "":
		return ID{Identity, ex.Identity}
	case ex.Transport == record.TransportStdio:
		return ID{Wrappers, ex.Replica}
	case ex.Session != "":
		return ID{Session, ex.Session}
	}
	return ID{Basis: Anonymous}
}
