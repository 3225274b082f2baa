package probe

import (
	"context"

	"github.com/mcpvigil/mcpvigil/active/internal/client"
)

// Admit passes a request through consent, the budget, the rate and a dry run,
// for a caller that has to carry it itself: OAuth, or the conformance suite.
// The caller gives what it then sent to Link.Observe.
func (s *Scan) Admit(ctx context.Context, request *client.Request) error {
	if err := s.consented(request); err != nil {
		return err
	}
	return s.admit(ctx, request)
}
