package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/mcpvigil/mcpvigil/internal/report"
)

func (a *app) reportCommand() *cobra.Command {
	var results resultFlags
	var input string
	cmd := &cobra.Command{
		Use:   "report --input RESULT.json",
		Short: "Assess a saved result, in any format",
		Example: `  mcpvigil report --input result.json --output report.html
  mcpvigil report --input today.json --compare yesterday.json`,
		Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			if input == "" {
				return errors.New("give a saved result with --input")
			}
			result, err := report.Read(input)
			if err != nil {
				return err
			}
			return results.finish(a, result)
		},
	}
	results.add(cmd)
	results.assess.Trust = true
	cmd.Flags().StringVar(&input, "input", "", "a result `file` that was saved with --format json")
	return cmd
}
