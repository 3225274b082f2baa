package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/mcpvigil/mcpvigil/internal/app/report"
)

// outputFlags are shared by the commands that list things and have no verdict.
type outputFlags struct {
	format string
	path   string
}

// add offers formats, of which the first is the default.
func (f *outputFlags) add(cmd *cobra.Command, formats ...string) {
	f.format = formats[0]
	cmd.Flags().Var(choice(&f.format, formats...), "format", "the output format")
	cmd.Flags().FuncP("output", "o", "write to this `path`, whose extension picks the format if --format does not", func(path string) error {
		if f.path = path; path == "-" {
			f.path = ""
		}
		byExtension := report.Choose("", path).Name
		if byExtension == "text" {
			byExtension = strings.TrimPrefix(filepath.Ext(path), ".") // such as jsonl and yaml
		}
		if !cmd.Flags().Changed("format") && slices.Contains(formats, byExtension) {
			f.format = byExtension
		}
		return nil
	})
}

// write calls produce with stdout, or with the file that --output names.
func (f *outputFlags) write(a *app, produce func(*bufio.Writer) error) (err error) {
	out := report.Disarming(a.stdout) // stdout may be a CI log
	if f.path != "" {
		file, openErr := os.OpenFile(f.path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
		if openErr != nil {
			return fmt.Errorf("--output: %w", openErr)
		}
		out = file
	}
	defer func() { err = errors.Join(err, out.Close()) }()
	buffered := bufio.NewWriter(out)
	if err := produce(buffered); err != nil {
		_ = buffered.Flush() // what was listed before the error is still of use
		return err
	}
	return buffered.Flush()
}

// show prints value as JSON if that was asked for, and else calls asText.
func (f *outputFlags) show(a *app, value any, asText func(io.Writer)) error {
	return f.write(a, func(out *bufio.Writer) error {
		if f.format != "json" {
			asText(out)
			return nil
		}
		return report.WriteJSON(out, value)
	})
}

func isTerminal(out io.Writer) bool {
	file, isFile := out.(*os.File)
	return isFile && term.IsTerminal(int(file.Fd()))
}

func newTable(out io.Writer) *tabwriter.Writer { return tabwriter.NewWriter(out, 0, 0, 2, ' ', 0) }

func localTime(moment time.Time) string {
	if moment.IsZero() {
		return "never"
	}
	return moment.Local().Format(time.DateTime)
}
