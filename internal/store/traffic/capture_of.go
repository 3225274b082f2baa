package traffic

import (
	"cmp"

	"github.com/mcpvigil/mcpvigil/configs"
)

// CaptureOf returns how much of a target's exchanges is stored.
func CaptureOf(config configs.Config, target string) configs.Capture {
	return cmp.Or(config.Targets[target].Capture, config.Recording.Capture)
}
