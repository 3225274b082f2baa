package main

import (
	"fmt"
	"io"
	"log/slog"
	"strings"
	"sync"
	"time"

	"github.com/mcpvigil/mcpvigil/active"
)

// progressBar draws on a terminal, and logs the start of each family.
type progressBar struct {
	out   io.Writer
	mu    sync.Mutex
	drawn time.Time
	width int

	logger *slog.Logger
	family string
}

func (b *progressBar) show(progress active.Progress) {
	const cells = 20
	b.mu.Lock()
	defer b.mu.Unlock()
	if progress.Family != b.family {
		b.family = progress.Family
		b.logger.Debug("scan progress", "family", progress.Family, "done", progress.Done, "requests", progress.Requests, "findings", progress.Findings)
	}
	if time.Since(b.drawn) < 50*time.Millisecond || !isTerminal(b.out) {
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
