package assess

import (
	"fmt"
	"strings"

	"github.com/mcpvigil/mcpvigil/record"
)

// LargelyUnjudged reports whether so much went past the rules, a tenth or
// more, that their silence vouches for nothing.
func LargelyUnjudged(loss *record.Loss) bool {
	return loss != nil && loss.Unjudged > 0 && loss.Unjudged*10 >= loss.Exchanges
}

// DescribeLoss puts a loss into words. It is empty for none.
func DescribeLoss(loss *record.Loss) string {
	if loss == nil {
		return ""
	}
	var parts []string
	if loss.Unjudged > 0 {
		parts = append(parts, fmt.Sprintf("%d of %d exchanges were not judged", loss.Unjudged, loss.Exchanges))
	}
	if loss.Unrecorded > 0 {
		parts = append(parts, fmt.Sprintf("%d of %d exchanges were not recorded", loss.Unrecorded, loss.Exchanges))
	}
	return strings.Join(parts, " and ") + " in the last day"
}
