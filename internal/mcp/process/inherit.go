package process

import "github.com/mcpvigil/mcpvigil/configs"

// InheritsEnv reports whether a target's command gets mcpvigil's environment, less the credentials in it.
func InheritsEnv(target configs.Target) bool { return target.InheritEnv == nil || *target.InheritEnv }
