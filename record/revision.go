package record

// Revision is a dated version of the MCP specification. Revisions sort by
// date, and the empty one means that the traffic did not say.
type Revision string

// The revisions that mcpvigil knows.
const (
	Revision20241105 Revision = "2024-11-05"
	Revision20250326 Revision = "2025-03-26"
	Revision20250618 Revision = "2025-06-18"
	Revision20251125 Revision = "2025-11-25"
	Revision20260728 Revision = "2026-07-28"
)

// Revisions lists the known revisions, oldest first.
func Revisions() []Revision {
	return []Revision{Revision20241105, Revision20250326, Revision20250618, Revision20251125, Revision20260728}
}

// Known reports whether mcpvigil has rules for r.
func (r Revision) Known() bool {
	switch r {
	case Revision20241105, Revision20250326, Revision20250618, Revision20251125, Revision20260728:
		return true
	}
	return false
}

// Stateless reports whether r is a known revision without initialize and sessions.
func (r Revision) Stateless() bool { return r == Revision20260728 }
