package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/kballard/go-shellquote"
	"github.com/spf13/cobra"

	"github.com/mcpvigil/mcpvigil/active"
	"github.com/mcpvigil/mcpvigil/internal/app/source"
	"github.com/mcpvigil/mcpvigil/record"
)

// sourceFlags add the checks of a source tree to a scan.
type sourceFlags struct{ source.Options }

func (f *sourceFlags) add(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.Dir, "source", "", "also check the server's source in this `folder`; without a server, check only that")
	cmd.Flags().BoolVar(&f.Audit, "audit-dependencies", false, "with --source, run npm audit, pip-audit or govulncheck, which use the network")
}

// validate comes before the scan, which a mistyped folder would otherwise waste.
func (f *sourceFlags) validate(cmd *cobra.Command) error {
	if f.Dir == "" {
		if f.Audit || cmd.Flags().Changed("source") {
			return errors.New("give --source the folder that holds the server's source")
		}
		return nil
	}
	if _, err := os.ReadDir(f.Dir); err != nil {
		return fmt.Errorf("--source must be a folder: %w", err)
	}
	return nil
}

// follow takes the rule settings of the one target that the source belongs to.
func (f *sourceFlags) follow(targets []active.Options) error {
	if f.Dir != "" && len(targets) > 1 {
		return errors.New("--source is the source of one server; name which target of the config")
	}
	if len(targets) == 1 {
		f.Rules = targets[0].Rules
	}
	return nil
}

// sourceResult starts the result of a scan that has no server.
func sourceResult(name string) *record.Result {
	return &record.Result{
		Command: "scan", Target: cmp.Or(name, "default"), Started: time.Now(), Coverage: &record.Coverage{Tools: []record.ToolCoverage{}},
	}
}

func (f *sourceFlags) addTo(ctx context.Context, result *record.Result) error {
	if f.Dir == "" {
		return nil
	}
	options := f.Options
	if options.Target = result.Target; result.Server != nil {
		options.Live = result
	}
	report, err := source.Check(ctx, options)
	if err != nil {
		report = &source.Report{Partial: "the source was not checked: " + err.Error()}
	}
	for i := range report.Findings {
		report.Findings[i].Reproduce = f.command(result.Target)
	}
	result.Findings, result.Checks = append(result.Findings, report.Findings...), append(result.Checks, report.Checks...)
	result.Partial, result.Finished = strings.Trim(result.Partial+"; "+report.Partial, "; "), time.Now()
	return err
}

func (f *sourceFlags) command(target string) string {
	words := []string{"mcpvigil", "scan", "--source=" + f.Dir, "--name=" + target}
	if f.Audit {
		words = append(words, "--audit-dependencies")
	}
	return shellquote.Join(words...)
}
