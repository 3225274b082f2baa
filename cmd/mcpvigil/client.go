package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/user"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/mcpvigil/mcpvigil/internal/app/admin"
	"github.com/mcpvigil/mcpvigil/internal/store/datadir"
)

// dataDir is the flag's folder, else the environment's, else the config's, else the default.
func (a *app) dataDir(configured string) (dir string, err error) {
	if dir = cmp.Or(a.dataDirFlag, os.Getenv(datadir.Variable), configured); dir == "" {
		if dir, err = datadir.Default(); err != nil {
			return "", err
		}
	}
	return filepath.Abs(dir)
}

// client reaches the daemon at --admin-url, else the data folder's, or its store if none runs.
func (a *app) client() (admin.Client, error) {
	if a.adminURL() != "" {
		return a.remoteClient()
	}
	dir, err := a.dataDir("")
	if err != nil {
		return admin.Client{}, err
	}
	switch info, err := os.Stat(dir); {
	case errors.Is(err, fs.ErrNotExist):
		fmt.Fprintf(a.stderr, "mcpvigil: nothing has been recorded in %s yet; if your data is elsewhere, pass --data-dir\n", dir)
	case err == nil && !info.IsDir():
		return admin.Client{}, fmt.Errorf("the data folder %s is a file", dir)
	}
	return admin.Client{DataDir: dir, Actor: userName(), Logger: a.logger}, nil
}

// clientFor is client without a word about a missing folder, for a config that may name its own.
func (a *app) clientFor(configuredDir string) (admin.Client, error) {
	if a.adminURL() != "" {
		return a.remoteClient()
	}
	dir, err := a.dataDir(configuredDir)
	return admin.Client{DataDir: dir, Actor: userName(), Logger: a.logger}, err
}

// withDataDir adapts a command that works on the data folder itself.
func (a *app) withDataDir(run func(ctx context.Context, dir string, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		if err := a.refuseRemote(cmd); err != nil {
			return err
		}
		dir, err := a.dataDir("")
		if err != nil {
			return err
		}
		return run(cmd.Context(), dir, args)
	}
}

// withClient adapts a command that calls the API.
func (a *app) withClient(run func(cmd *cobra.Command, client admin.Client, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		client, err := a.client()
		if err != nil {
			return err
		}
		return run(cmd, client, args)
	}
}

// apiCall calls the API. It returns the answer, and a function that prints it as text.
type apiCall func(cmd *cobra.Command, client admin.Client, args []string) (answer any, asText func(io.Writer), err error)

// apiCommand makes cmd print the answer of an API call, as text or JSON.
func (a *app) apiCommand(cmd *cobra.Command, call apiCall) *cobra.Command {
	var output outputFlags
	output.add(cmd, "text", "json")
	cmd.RunE = a.withClient(func(cmd *cobra.Command, client admin.Client, args []string) error {
		answer, asText, err := call(cmd, client, args)
		if err != nil {
			return err
		}
		return output.show(a, answer, asText)
	})
	return cmd
}

func userName() string {
	if current, err := user.Current(); err == nil {
		return current.Username
	}
	return cmp.Or(os.Getenv("USER"), "cli")
}
