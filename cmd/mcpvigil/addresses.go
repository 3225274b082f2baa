package main

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/mcpvigil/mcpvigil/configs"
)

// addressFlags say where serve and demo listen.
type addressFlags struct{ listen, adminListen string }

func (f *addressFlags) add(cmd *cobra.Command) {
	defaults := configs.Default()
	cmd.Flags().StringVar(&f.listen, "listen", "", "the `address` for agents (default "+defaults.Listen+")")
	cmd.Flags().StringVar(&f.adminListen, "admin-listen", "", "the `address` of metrics, the API and the UI (default "+defaults.AdminListen+")")
}

func (f *addressFlags) apply(config *configs.Config) {
	defaults := configs.Default()
	overrideAddress(&config.Listen, f.listen, "MCPVIGIL_LISTEN", defaults.Listen)
	overrideAddress(&config.AdminListen, f.adminListen, "MCPVIGIL_ADMIN_LISTEN", defaults.AdminListen)
}

// overrideAddress applies a flag. A variable, which an image sets, only replaces the default.
func overrideAddress(address *string, flag, variable, byDefault string) {
	if flag != "" {
		*address = flag
	} else if set := os.Getenv(variable); set != "" && *address == byDefault {
		*address = set
	}
}
