// Package demo runs a built-in server and agent around the real monitor.
package demo

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"time"

	"github.com/mcpvigil/mcpvigil/configs"
	"github.com/mcpvigil/mcpvigil/internal/app/admin"
	"github.com/mcpvigil/mcpvigil/internal/app/daemon"
)

const target = "demo"

// Run runs the demo and describes each step on out, and then serves until ctx ends. Of the
// config, which needs a DataDir, the targets are replaced.
func Run(ctx context.Context, config configs.Config, out io.Writer, logger *slog.Logger) error {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	travelDesk := newServer()
	upstream := &http.Server{Handler: travelDesk.handler(), ReadHeaderTimeout: 10 * time.Second}
	go func() { _ = upstream.Serve(listener) }() // a failure shows as the agent's
	defer upstream.Close()

	config.Targets = map[string]configs.Target{
		target: {URL: fmt.Sprintf("http://%s/mcp", listener.Addr()), Active: configs.Active{Calls: configs.CallsReadOnly}},
	}
	running, err := daemon.Start(daemon.Options{Config: config, Load: func() (configs.Config, error) { return config, nil }, Logger: logger})
	if err != nil {
		return err
	}
	steps := walkthrough{out: out, server: travelDesk, daemon: running, client: admin.Client{DataDir: config.DataDir, Actor: "demo", Logger: logger}}
	serving, stop := context.WithCancel(ctx)
	defer stop()
	ended := make(chan error, 1)
	go func() {
		defer stop()
		ended <- steps.run(serving)
	}()
	err = running.Wait(serving)
	stop()
	if stepsErr := <-ended; ctx.Err() == nil {
		err = errors.Join(err, stepsErr)
	}
	return err
}
