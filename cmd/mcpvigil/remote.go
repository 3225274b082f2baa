package main

import (
	"cmp"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/mcpvigil/mcpvigil/internal/app/admin"
)

const adminURLVariable = "MCPVIGIL_ADMIN_URL"

type remoteFlags struct{ url, caFile string }

func (f *remoteFlags) add(root *cobra.Command) {
	flags := root.PersistentFlags()
	flags.StringVar(&f.url, "admin-url", "", "ask the daemon at this `URL`, with $"+admin.TokenVariable+" (default $"+adminURLVariable+")")
	flags.StringVar(&f.caFile, "admin-ca", "", "a PEM `file` with a private CA for --admin-url (default $MCPVIGIL_ADMIN_CA)")
}

// adminURL is empty if commands go by the data folder. Either flag overrides the environment.
func (a *app) adminURL() string {
	if a.remote.url != "" || a.dataDirFlag != "" {
		return a.remote.url
	}
	return os.Getenv(adminURLVariable)
}

func (a *app) remoteClient() (admin.Client, error) {
	remote, err := admin.NewRemote(a.adminURL(), os.Getenv(admin.TokenVariable), cmp.Or(a.remote.caFile, os.Getenv("MCPVIGIL_ADMIN_CA")))
	return admin.Client{Remote: remote, Actor: userName(), Logger: a.logger}, err
}

// refuseRemote keeps a command from changing this machine's folder when the user means a daemon's.
func (a *app) refuseRemote(cmd *cobra.Command) error {
	if a.adminURL() == "" {
		return nil
	}
	return fmt.Errorf("%s works on a data folder whose daemon is stopped, so --admin-url and %s do not apply; run it where the folder is, with --data-dir",
		cmd.CommandPath(), adminURLVariable)
}
