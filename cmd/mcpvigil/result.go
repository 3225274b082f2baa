package main

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mcpvigil/mcpvigil/internal/assess"
	"github.com/mcpvigil/mcpvigil/internal/report"
	"github.com/mcpvigil/mcpvigil/record"
)

// resultFlags are shared by the commands that end in a verdict.
type resultFlags struct {
	assess assess.Options
	format string
	output string
}

func (f *resultFlags) add(cmd *cobra.Command) {
	var formats []string
	for _, format := range report.Formats() {
		formats = append(formats, format.Name)
	}
	f.assess.Policy, f.format = assess.Balanced, formats[0]
	cmd.Flags().Var(choice(&f.assess.Policy, assess.Policies()...), "policy", "which findings fail the run")
	cmd.Flags().Var(choice(&f.format, formats...), "format", "one of "+strings.Join(formats, ", "))
	cmd.Flags().StringVarP(&f.output, "output", "o", "", "write to this `path`; a folder gets every format")
}

// finish assesses and writes a result, and turns its verdict into the exit status.
func (f *resultFlags) finish(a *app, result *record.Result) error {
	assess.Apply(result, f.assess)
	formats := report.Formats()
	chosen := formats[slices.IndexFunc(formats, func(format report.Format) bool { return format.Name == f.format })]
	var err error
	if f.output != "" {
		err = f.save(chosen, result)
	}
	// A result that could not be saved is printed, so that it is not lost.
	if f.output == "" || err != nil {
		err = errors.Join(err, chosen.Write(a.stdout, result))
	}
	if err == nil && result.Verdict == record.VerdictFail {
		return exitFindings
	}
	return err
}

func (f *resultFlags) save(chosen report.Format, result *record.Result) error {
	if info, err := os.Stat(f.output); !os.IsPathSeparator(f.output[len(f.output)-1]) && (err != nil || !info.IsDir()) {
		return saveAs(f.output, chosen, result)
	}
	if err := os.MkdirAll(f.output, 0o750); err != nil {
		return fmt.Errorf("--output: %w", err)
	}
	for _, format := range report.Formats() {
		if err := saveAs(filepath.Join(f.output, format.FileName), format, result); err != nil {
			return err
		}
	}
	return nil
}

func saveAs(path string, format report.Format, result *record.Result) error {
	var content bytes.Buffer
	if err := format.Write(&content, result); err != nil {
		return err
	}
	if err := os.WriteFile(path, content.Bytes(), 0o644); err != nil {
		return fmt.Errorf("--output: %w", err)
	}
	return nil
}
