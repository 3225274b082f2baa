package main

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mcpvigil/mcpvigil/internal/app/clientsetup"
	"github.com/mcpvigil/mcpvigil/internal/base/clientconfig"
	"github.com/mcpvigil/mcpvigil/internal/base/text"
	"github.com/mcpvigil/mcpvigil/internal/base/textfile"
)

func (a *app) initCommand() *cobra.Command {
	var from, output string
	var force bool
	cmd := &cobra.Command{
		Use:   "init --from CLIENT|FILE",
		Short: "Write an mcpvigil config from an MCP client's",
		Long: `Turns the servers of a client's config into targets, and prints the config unless
--output is given. A literal credential becomes an environment variable;
the variables to set are listed on stderr. Nothing is started.

` + clientNames(),
		Example: "  mcpvigil init --from .vscode/mcp.json --output mcpvigil.yaml",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			starter, err := starterFrom(cmp.Or(append(args, from)...))
			if err != nil {
				return err
			}
			if err := a.writeStarter(starter.YAML, output, force); err != nil {
				return err
			}
			for _, server := range starter.Skipped {
				fmt.Fprintf(a.stderr, "Left out %q: %s.\n", server.Name, server.Skipped)
			}
			if len(starter.Variables) > 0 {
				fmt.Fprintln(a.stderr, "Set these variables before you use the config:")
			}
			for _, variable := range starter.Variables {
				fmt.Fprintf(a.stderr, "  %s  (%s)\n", variable.Name, text.Line(variable.Source))
			}
			return nil
		},
	}
	cmd.Flags().StringVar(&from, "from", "", "the client's name, or its config `file`")
	cmd.Flags().StringVarP(&output, "output", "o", "", "write to this `file`")
	cmd.Flags().BoolVar(&force, "force", false, "replace the file if it exists")
	return cmd
}

func starterFrom(client string) (*clientsetup.Starter, error) {
	if client == "" {
		return nil, errWhichClient("give --from a client or its config file")
	}
	path, err := clientsetup.Locate(client)
	if err != nil {
		return nil, err
	}
	file, err := clientconfig.Read(path)
	if err != nil {
		return nil, err
	}
	return clientsetup.NewStarter(file)
}

func (a *app) writeStarter(config []byte, output string, force bool) error {
	if output == "" || output == "-" {
		_, err := a.stdout.Write(config)
		return err
	}
	write := textfile.Create
	if force {
		write = textfile.Replace
	}
	switch err := write(output, config, 0o600); {
	case errors.Is(err, fs.ErrExist):
		return fmt.Errorf("%s exists; --force replaces it", output)
	case err != nil:
		return fmt.Errorf("--output %s: %w", output, err)
	}
	fmt.Fprintf(a.stderr, "Wrote %s. Start it with: mcpvigil serve --config %[1]s\n", output)
	return nil
}

func clientNames() string { return "Clients: " + strings.Join(clientsetup.Clients(), ", ") + "." }

// errWhichClient lists the configs that could be meant.
func errWhichClient(request string) error {
	var found strings.Builder
	for _, known := range clientsetup.Found() {
		fmt.Fprintf(&found, "\n  %-15s %s", known.Client, known.Path)
	}
	if found.Len() == 0 {
		return fmt.Errorf("%s. %s", request, clientNames())
	}
	return fmt.Errorf("%s. These were found:%s", request, &found)
}
