// Package toolcall lends a scan's guarded sender to other packages of this
// module, without an exported name in package active that would have to work for ever.
package toolcall

import (
	"context"
	"time"

	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
	"github.com/mcpvigil/mcpvigil/record"
)

// Borrower asks for the sender.
type Borrower struct {
	// ReadOnly names tools that another release of the server declares read-only.
	// That counts for a tool that declares nothing itself, if its words agree.
	ReadOnly []string
	// Use is called once the server is listed. The session ends when it returns.
	Use func(Session)
}

type borrowerKey struct{}

// With makes active.Discover lend its connection before it closes it.
func With(ctx context.Context, borrower Borrower) context.Context {
	return context.WithValue(ctx, borrowerKey{}, borrower)
}

// From returns the Borrower that With has set.
func From(ctx context.Context) (Borrower, bool) {
	borrower, found := ctx.Value(borrowerKey{}).(Borrower)
	return borrower, found
}

// Session sends recorded calls to one server, under its consent and limits. It is safe for concurrent use.
type Session interface {
	// Tools returns the listed tools, and why some may be missing.
	Tools() (byName map[string]Tool, incomplete string)
	// Call uses the first connection if conn is 0. Each other number is another
	// connection, and for a command another process, which is opened on first use.
	Call(conn int, tool string, arguments []byte) Reply
	// Stopped returns why nothing more can be sent, or nil.
	Stopped() error
	// Scrub redacts text, the session's credentials included, and cuts it to about limit bytes.
	Scrub(text string, limit int) string
	// Probing says what was sent.
	Probing() *record.Probing
}

// Tool is a listed tool.
type Tool struct {
	Definition wire.Value
	// Writes is set unless the tool is known only to read.
	Writes bool
	// Refusal says why it is not called, or is empty.
	Refusal string
}

// Reply is what came back, unredacted.
type Reply struct {
	Outcome record.Outcome
	Result  wire.Value
	// Failure describes any other outcome than success.
	Failure string
	Status  int // of HTTP
	// Untested is set if the call was held back, cancelled or throttled.
	Untested bool
	Took     time.Duration
}
