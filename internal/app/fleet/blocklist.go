package fleet

import (
	"bytes"

	"github.com/mcpvigil/mcpvigil/internal/app/enforce"
)

// blocklistKey is in the decisions bucket. It is one for all targets, since a block may be too.
const blocklistKey = "blocklist"

// shareBlocklist merges the fleet's blocks with the data folder's. Merging, not
// copying, lets any of several collectors block, and a broker that lost its data unblock nothing.
func (d *decisions) shareBlocklist(write writer) error {
	theirs := d.shared[blocklistKey].Content
	merged, err := enforce.MergeBlocklist(d.Dir, theirs)
	if err != nil || d.collector == nil || bytes.Equal(merged, theirs) {
		return err
	}
	return write(blocklistKey, document{Content: merged})
}
