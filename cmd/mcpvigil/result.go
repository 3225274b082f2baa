package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/mcpvigil/mcpvigil/internal/app/report"
	"github.com/mcpvigil/mcpvigil/internal/base/text"
	"github.com/mcpvigil/mcpvigil/internal/judge/assess"
	"github.com/mcpvigil/mcpvigil/record"
)

// resultFlags are shared by the commands that end in a verdict.
type resultFlags struct {
	assess assess.Options
	format string // empty until chosen
	output string
	detail report.Detail

	summary, annotations bool
}

// add registers the flags. Files are read as their flags are parsed, so that a
// bad one stops a scan before it begins.
func (f *resultFlags) add(cmd *cobra.Command) {
	formats := report.Names()
	f.assess.Policy, f.detail = assess.Balanced, report.Full
	flags := cmd.Flags()
	flags.Var(choice(&f.assess.Policy, assess.Policies()...), "policy", "which findings fail the run")
	flags.Var(choice(&f.format, formats...), "format", "one of "+strings.Join(formats, ", ")+" (default: by the output's extension, else text)")
	flags.StringVarP(&f.output, "output", "o", "", "write to this `path`; a folder gets every format")
	flags.Var(choice(&f.detail, report.Full, report.Minimal), "report-detail", "minimal leaves out evidence")
	flags.Func("waivers", "waive the findings that this YAML `file` names", func(path string) error {
		waivers, err := assess.ReadWaivers(path)
		f.assess.Waivers = append(f.assess.Waivers, waivers...)
		return err
	})
	flags.Func("compare", "say what is new, fixed and unchanged since the result in this JSON `file`", func(path string) (err error) {
		f.assess.Earlier, err = report.Read(path)
		return err
	})
	if name := cmd.Name(); name != "check" && name != "diff" {
		flags.Func("client-profile", "check compatibility with these `clients` (default all): "+strings.Join(assess.ProfileNames(), ", "), f.addProfiles)
	}
	flags.BoolVar(&f.summary, "github-summary", true, "in GitHub Actions, write a step summary")
	flags.BoolVar(&f.annotations, "github-annotations", true, "in GitHub Actions, annotate the run")
}

func (f *resultFlags) addProfiles(list string) error {
	for name := range strings.SplitSeq(strings.ToLower(list), ",") {
		switch name = strings.TrimSpace(name); {
		case name == "all":
			f.assess.Profiles = assess.ProfileNames()
		case slices.Contains(assess.ProfileNames(), name):
			f.assess.Profiles = append(f.assess.Profiles, name)
		default:
			return errors.New(text.Hint(name, assess.ProfileNames()))
		}
	}
	return nil
}

// finish assesses and writes a result, and turns its verdict into the exit status.
func (f *resultFlags) finish(a *app, result *record.Result) error {
	f.assess.Now = time.Now()
	assess.Apply(result, f.assess)
	for _, note := range assess.IdleWaivers(result.Findings, f.assess.Waivers, f.assess.Now) {
		fmt.Fprintln(a.stderr, "mcpvigil:", report.Printable(note))
	}
	err := f.write(a, result)
	if os.Getenv("GITHUB_ACTIONS") == "true" {
		f.reportToGitHub(a, result)
	}
	if err == nil && result.Verdict == record.VerdictFail {
		return exitFindings
	}
	return err
}

// finishRun is finish for a run that may have failed or ended early. The run's
// error outranks the verdict, and result may be nil if there is an error.
func (f *resultFlags) finishRun(a *app, result *record.Result, runErr error) error {
	if result == nil {
		return runErr
	}
	err := f.finish(a, result)
	switch {
	case runErr != nil && errors.Is(err, exitFindings):
		return runErr
	case runErr == nil && err == nil && result.Partial != "": // what was not tested has not passed
		return fmt.Errorf("the result is partial: %s", result.Partial)
	}
	return errors.Join(err, runErr)
}

func (f *resultFlags) write(a *app, result *record.Result) error {
	if f.output == "" || f.output == "-" {
		return report.Choose(f.format, "").Write(a.stdout, result, f.options(a.stdout))
	}
	if err := report.Save(f.output, f.format, result, f.options(nil)); err != nil {
		// Every other format can be made from the JSON, so nothing is lost.
		return errors.Join(fmt.Errorf("--output: %w; the result is on stdout as JSON, which report --input reads", err), report.WriteJSON(a.stdout, result))
	}
	fmt.Fprintf(a.stderr, "%sWrote %s\n", report.Outcome(result, f.options(a.stderr)), f.output)
	return nil
}

func (f *resultFlags) options(destination io.Writer) report.Options {
	options := report.Options{Detail: f.detail, Root: os.Getenv("GITHUB_WORKSPACE")}
	if options.Root == "" {
		options.Root, _ = os.Getwd() // without it, paths stay as they are
	}
	if isTerminal(destination) {
		options.Color = os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
		options.Width, _, _ = term.GetSize(int(destination.(*os.File).Fd()))
	}
	return options
}

// reportToGitHub annotates on stderr, which the runner reads too, so stdout stays the result.
func (f *resultFlags) reportToGitHub(a *app, result *record.Result) {
	var err error
	if f.annotations {
		err = report.WriteAnnotations(a.stderr, result, f.options(nil))
	}
	if path := os.Getenv("GITHUB_STEP_SUMMARY"); f.summary && path != "" {
		err = errors.Join(err, appendSummary(path, result))
	}
	if err != nil {
		a.logger.Warn("could not report to GitHub Actions", "error", err)
	}
}

func appendSummary(path string, result *record.Result) error {
	file, err := os.OpenFile(path, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o644)
	if err != nil {
		return err
	}
	return errors.Join(report.WriteSummary(file, result), file.Close())
}
