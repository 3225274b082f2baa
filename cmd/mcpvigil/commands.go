package main

import "github.com/spf13/cobra"

func (a *app) commands() []*cobra.Command {
	return []*cobra.Command{
		a.demoCommand(),
		a.serveCommand(),
		a.wrapCommand(),
		a.targetsCommand(),
		a.findingsCommand(),
		a.trafficCommand(),
		a.baselineCommand(),
		a.auditCommand(),
		a.fleetCommand(),
		a.storeCommand(),
		a.configCommand(),
		a.caCommand(),
		a.mcpCommand(),
		a.scanCommand(),
		a.discoverCommand(),
		a.healthCommand(),
		a.checkCommand(),
		a.diffCommand(),
		a.rulesCommand(),
		a.reportCommand(),
		a.initCommand(),
		a.installCommand(),
		a.uninstallCommand(),
		a.versionCommand(),
	}
}
