package main

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/mcpvigil/mcpvigil/internal/app/admin"
	"github.com/mcpvigil/mcpvigil/internal/app/report"
	"github.com/mcpvigil/mcpvigil/record"
)

func (a *app) reportCommand() *cobra.Command {
	var results resultFlags
	var input string
	cmd := &cobra.Command{
		Use:   "report (NAME | --input RESULT.json)",
		Short: "Assess a monitored target from its traffic and last scan, or a saved result",
		Example: `  mcpvigil report billing --output report.html
  mcpvigil report --input result.json --format sarif
  mcpvigil report --input today.json --compare yesterday.json`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			result, err := a.reportedResult(cmd.Context(), args, input)
			if err != nil {
				return err
			}
			return results.finish(a, result)
		},
	}
	results.add(cmd)
	results.assess.Trust = true
	cmd.Flags().StringVar(&input, "input", "", "a result `file` that was saved with --format json; - is standard input")
	return cmd
}

func (a *app) reportedResult(ctx context.Context, args []string, input string) (*record.Result, error) {
	if (len(args) == 0) == (input == "") {
		return nil, errors.New("report takes either a monitored target's name or a saved result with --input")
	}
	if input != "" {
		return report.Read(input)
	}
	client, err := a.client()
	if err != nil {
		return nil, err
	}
	return admin.Get[*record.Result](ctx, client, admin.Path(nil, "targets", args[0], "report"))
}
