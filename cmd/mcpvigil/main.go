// Command mcpvigil monitors MCP servers inline, and scans them on demand.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"syscall"

	"github.com/mcpvigil/mcpvigil/internal/base/text"
)

// app is what every command shares. Results go to stdout, all else to stderr.
type app struct {
	stdin          io.Reader
	stdout, stderr io.Writer
	logger         *slog.Logger
	dataDirFlag    string
	remote         remoteFlags
}

// exitStatus is an error that sets the exit status and prints nothing.
type exitStatus int

const (
	exitFindings exitStatus = 1 // findings fail the policy
	exitError    exitStatus = 2 // the job could not be done
)

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

func main() {
	a := &app{stdin: os.Stdin, stdout: os.Stdout, stderr: os.Stderr}
	os.Exit(a.run(context.Background(), os.Args[1:]))
}

func (a *app) run(ctx context.Context, args []string) int {
	root := a.rootCommand()
	root.SetArgs(args)
	err := root.ExecuteContext(ctx)
	if err == nil {
		return 0
	}
	if status, isStatus := errors.AsType[exitStatus](err); isStatus {
		return int(status)
	}
	fmt.Fprintln(a.stderr, "mcpvigil:", text.Block(err.Error()))
	return int(exitError)
}

// untilInterrupted ends ctx on the first Ctrl-C or SIGTERM. A second one ends the process.
func untilInterrupted(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop)
	return ctx, stop
}
