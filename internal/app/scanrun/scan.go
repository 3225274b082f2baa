package scanrun

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/mcpvigil/mcpvigil/active"
	"github.com/mcpvigil/mcpvigil/internal/app/source"
	"github.com/mcpvigil/mcpvigil/internal/judge/inputfile"
	"github.com/mcpvigil/mcpvigil/record"
)

// Scan is one run of "mcpvigil scan": of the selected servers, a source tree, or both.
type Scan struct {
	Selection
	// TrafficFile holds recorded calls to start from, and LogFile gets what is sent.
	TrafficFile, LogFile string
	// BaselineFile is compared with, and drift from it fails the run.
	BaselineFile string
	// Callback is the address at which a remote server can call back.
	Callback string
	// Conformance is the program of the official conformance suite, which is then run too.
	Conformance string
	// Source needs only Dir and Audit. Without a Dir no source is checked.
	Source source.Options

	OnProgress func(active.Progress)
	// Daemon scans a target of the running daemon.
	Daemon func(ctx context.Context, name string) (*record.Result, error)
}

// Run returns what could be scanned, or nil. With an error the result is partial.
func (s Scan) Run(ctx context.Context) (result *record.Result, err error) {
	// A mistyped folder must not waste a scan.
	if _, err := os.ReadDir(s.Source.Dir); s.Source.Dir != "" && err != nil {
		return nil, fmt.Errorf("--source must be a folder: %w", err)
	}
	targets, monitored, err := s.Resolve()
	switch {
	case s.Source.Dir != "" && errors.Is(err, ErrNoTarget) && len(s.Args) == 0 && s.Server == "": // not an empty argument
		return s.addSource(ctx, s.emptyResult(""))
	case err != nil:
		return nil, err
	case s.Source.Dir != "" && len(targets) > 1:
		return nil, errors.New("--source is the source of one server; name which target of the config")
	case monitored != "":
		result, err = s.Daemon(ctx, monitored)
	default:
		s.Source.Rules = targets[0].Rules
		result, err = s.scanTargets(ctx, targets)
	}
	if s.Source.Dir == "" || (result == nil && ctx.Err() != nil) {
		return result, err
	}
	result, sourceErr := s.addSource(ctx, cmp.Or(result, s.emptyResult("the server was not scanned")))
	return result, errors.Join(err, sourceErr)
}

// scanTargets validates every target before it contacts any, and goes on past one that fails.
func (s Scan) scanTargets(ctx context.Context, targets []active.Options) (_ *record.Result, err error) {
	var traffic []*record.Exchange
	if s.TrafficFile != "" {
		if traffic, err = inputfile.ReadTraffic(s.TrafficFile); err != nil {
			return nil, err
		}
	}
	for i := range targets {
		s.configure(&targets[i], traffic, len(targets) == 1)
		if err := active.Validate(targets[i]); err != nil {
			return nil, err
		}
	}
	var logExchange func(*record.Exchange)
	if s.LogFile != "" {
		log, openErr := createTrafficLog(s.LogFile)
		if openErr != nil {
			return nil, openErr
		}
		defer func() { err = errors.Join(err, log.close()) }()
		logExchange = log.write
	}
	var results []*record.Result
	var failures []error
	for _, options := range targets {
		options.OnProgress, options.OnExchange = s.OnProgress, logExchange
		switch result, err := active.Scan(ctx, options); {
		case err == nil:
			raiseDrift(result.Findings, options.Rules)
			results = append(results, result)
		case len(targets) > 1:
			failures = append(failures, fmt.Errorf("%s: %w", options.Name, err))
		default:
			return nil, err
		}
	}
	return merge(results, failures), errors.Join(failures...)
}

// configure gives a target its share of the traffic and the scan's other settings.
func (s Scan) configure(options *active.Options, traffic []*record.Exchange, onlyTarget bool) {
	options.Traffic = slices.DeleteFunc(slices.Clone(traffic), func(ex *record.Exchange) bool { return ex.Target != options.Name })
	if len(options.Traffic) == 0 && onlyTarget {
		options.Traffic = traffic
	}
	switch {
	case s.TrafficFile != "" && len(options.Traffic) == 0:
		s.Logger.Warn("the traffic file holds no call of this target", "file", s.TrafficFile, "target", options.Name)
	case slices.ContainsFunc(options.Traffic, func(ex *record.Exchange) bool { return ex.Target != options.Traffic[0].Target }):
		s.Logger.Warn("the traffic file holds several targets, and all are used; choose one with --name", "file", s.TrafficFile)
	}
	options.BaselineFile = s.BaselineFile
	options.Target.Active.Callback = cmp.Or(s.Callback, options.Target.Active.Callback)
	if s.Conformance != "" {
		options.Conformance = []string{s.Conformance}
	}
	limits := s.Settings.Limits
	for _, flag := range [][2]string{
		{"conformance", s.Conformance}, {"traffic", s.TrafficFile}, {"baseline", s.BaselineFile}, {"callback", s.Callback},
		{"timeout", s.TimeoutFlag}, {"rate", fmt.Sprint(limits.Rate)}, {"max-concurrency", fmt.Sprint(limits.Concurrency)},
	} {
		if flag[1] != "0" {
			options.Invocation = append(appendFlag(nil, flag[0], flag[1]), options.Invocation...)
		}
	}
}

// trafficLog writes exchanges as they end, and keeps the first error for close.
type trafficLog struct {
	file *os.File
	err  error
}

func createTrafficLog(path string) (*trafficLog, error) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return nil, fmt.Errorf("--log-traffic: %w", err)
	}
	return &trafficLog{file: file}, nil
}

func (l *trafficLog) write(ex *record.Exchange) {
	if l.err == nil {
		encoder := json.NewEncoder(l.file)
		encoder.SetEscapeHTML(false)
		l.err = encoder.Encode(ex)
	}
}

func (l *trafficLog) close() error {
	if err := errors.Join(l.err, l.file.Close()); err != nil {
		return fmt.Errorf("--log-traffic: %w", err)
	}
	return nil
}
