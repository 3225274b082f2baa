package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/term"

	"github.com/mcpvigil/mcpvigil/active"
	"github.com/mcpvigil/mcpvigil/internal/base/span"
	"github.com/mcpvigil/mcpvigil/record"
)

// secondsFlag is a duration flag that also takes a plain number of seconds, as other scanners do.
type secondsFlag struct {
	seconds *float64
	given   string
}

func (f *secondsFlag) Type() string { return "duration" }

func (f *secondsFlag) String() string { return f.given }

func (f *secondsFlag) Set(given string) (err error) {
	if *f.seconds, err = strconv.ParseFloat(given, 64); err != nil {
		var duration time.Duration
		duration, err = span.Parse(given)
		*f.seconds = duration.Seconds()
	}
	f.given = given
	return err
}

// progressBar draws on a terminal, and logs the start of each family.
type progressBar struct {
	out   io.Writer // nil unless it is a terminal
	mu    sync.Mutex
	drawn time.Time
	width int

	logger *slog.Logger
	family string
}

func newProgressBar(out io.Writer, logger *slog.Logger) *progressBar {
	if file, isFile := out.(*os.File); !isFile || !term.IsTerminal(int(file.Fd())) {
		out = nil
	}
	return &progressBar{out: out, logger: logger}
}

func (b *progressBar) show(progress active.Progress) {
	const cells = 20
	b.mu.Lock()
	defer b.mu.Unlock()
	if progress.Family != b.family {
		b.family = progress.Family
		b.logger.Debug("scan progress", "family", progress.Family, "done", progress.Done, "requests", progress.Requests, "findings", progress.Findings)
	}
	if b.out == nil || time.Since(b.drawn) < 50*time.Millisecond {
		return
	}
	filled := min(max(int(progress.Done*cells), 0), cells)
	line := fmt.Sprintf("[%s%s] %3.0f%% %-11s %d requests, %d findings", strings.Repeat("#", filled), strings.Repeat("-", cells-filled),
		progress.Done*100, progress.Family, progress.Requests, progress.Findings)
	b.drawn, b.width = time.Now(), max(b.width, len(line))
	fmt.Fprintf(b.out, "\r%-*s", b.width, line)
}

func (b *progressBar) clear() {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.width > 0 {
		fmt.Fprintf(b.out, "\r%*s\r", b.width, "")
	}
}

// trafficLog writes a scan's exchanges as they end. A nil one writes nothing.
type trafficLog struct {
	file *os.File
	err  error
}

func createTrafficLog(path string) (log *trafficLog, err error) {
	if path != "" {
		log = new(trafficLog)
		if log.file, err = os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600); err != nil {
			return nil, fmt.Errorf("--log-traffic: %w", err)
		}
	}
	return log, nil
}

func (l *trafficLog) writer() func(*record.Exchange) {
	if l == nil {
		return nil
	}
	encoder := json.NewEncoder(l.file)
	encoder.SetEscapeHTML(false)
	return func(ex *record.Exchange) {
		if l.err == nil {
			l.err = encoder.Encode(ex)
		}
	}
}

func (l *trafficLog) close() error {
	if l == nil {
		return nil
	}
	if err := errors.Join(l.err, l.file.Close()); err != nil {
		return fmt.Errorf("--log-traffic: %w", err)
	}
	return nil
}
