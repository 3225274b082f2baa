package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/mcpvigil/mcpvigil/configs"
	"github.com/mcpvigil/mcpvigil/internal/app/configfile"
	"github.com/mcpvigil/mcpvigil/internal/app/daemon"
	"github.com/mcpvigil/mcpvigil/internal/base/memory"
	"github.com/mcpvigil/mcpvigil/internal/base/naming"
)

const enforceUsage = "hide unapproved or poisoned tools and refuse calls to them, besides reporting them"

type serveFlags struct {
	fleet                        fleetFlags
	enforce                      bool
	configFile, name             string
	upstreams                    []string
	target                       configs.Target
	addresses                    addressFlags
	forwardListen, externalURL   string
	tls                          configs.ServerTLS
	allowedHosts, allowedOrigins []string
	activeCalls                  configs.Calls
}

func (a *app) serveCommand() *cobra.Command {
	var f serveFlags
	cmd := &cobra.Command{
		Use:   "serve (--upstream URL | --config FILE | -- COMMAND...)",
		Short: "Relay, record and analyze the traffic of MCP servers",
		Long: `Relay, record and analyze the traffic of MCP servers. Point agents at the address
that it logs. SIGHUP reloads the config; SIGTERM lets open calls finish, then stops.`,
		Example: `  mcpvigil serve --upstream http://127.0.0.1:3000/mcp
  mcpvigil serve --name files -- npx -y @modelcontextprotocol/server-filesystem /srv/docs
  mcpvigil serve --config mcpvigil.yaml`,
		RunE: func(cmd *cobra.Command, args []string) error {
			var own []string
			if own, f.target.Command = splitAtDash(cmd, args); len(own) > 0 {
				return errors.New("serve takes a server's address after --upstream, and a server's command after --")
			}
			switch {
			case len(f.upstreams) > 1 || (len(f.upstreams) == 1 && len(f.target.Command) > 0):
				return errors.New("flags name one server, by --upstream or after --; list several under targets in a --config file")
			case len(f.upstreams) == 1:
				f.target.URL = f.upstreams[0]
			}
			return a.serve(cmd.Context(), func() (configs.Config, error) { return f.config(a) })
		},
	}
	f.addresses.add(cmd)
	flags := cmd.Flags()
	flags.StringVarP(&f.configFile, "config", "c", "", "a config `file`, mcpvigil's or an MCP client's")
	flags.StringArrayVar(&f.upstreams, "upstream", nil, "the server's `URL`")
	flags.StringVar(&f.target.TLS.CAFile, "upstream-ca", "", "a PEM `file` with a private CA that signed the server's certificate")
	flags.StringVar(&f.name, "name", "default", "the target's `name` in findings and metrics")
	flags.StringVar(&f.forwardListen, "forward-listen", "", "also act as an HTTP(S)_PROXY for the targets at this `address`")
	flags.StringVar(&f.externalURL, "external-url", "", "the `URL` at which people reach the web view, for the links in alerts")
	flags.StringVar(&f.tls.CertFile, "tls-cert", "", "serve HTTPS with the certificate in this PEM `file`")
	flags.StringVar(&f.tls.KeyFile, "tls-key", "", "the certificate's key `file`")
	flags.StringSliceVar(&f.allowedHosts, "allowed-host", nil, "a host `name` by which mcpvigil is reached, besides localhost and IP addresses")
	flags.StringSliceVar(&f.allowedOrigins, "allowed-origin", nil, "a browser `origin` that may call, besides loopback ones")
	flags.BoolVar(&f.enforce, "enforce", false, enforceUsage)
	flags.Var(choice(&f.activeCalls, configs.CallsNone, configs.CallsReadOnly, configs.CallsAll), "active-calls",
		"which tools a scan may call (default none)")
	f.fleet.add(cmd)
	return cmd
}

// config applies the flags to the config file, if there is one.
func (f *serveFlags) config(a *app) (configs.Config, error) {
	config, err := configfile.Load(f.configFile, "")
	if err != nil {
		return config, err
	}
	if f.target.URL != "" || len(f.target.Command) > 0 {
		if err := naming.CheckTarget(f.name); err != nil {
			return config, fmt.Errorf("--name %q: %w", f.name, err)
		}
		if _, taken := config.Targets[f.name]; taken {
			return config, fmt.Errorf("%s already has a target named %q; pass another --name", f.configFile, f.name)
		}
		config.Targets[f.name] = f.target
	}
	if err := f.fleet.apply(&config.Fleet); err != nil {
		return config, err
	}
	if len(config.Targets) == 0 && config.Fleet.Role != configs.RoleCollector {
		return config, errors.New("there is nothing to serve; pass --upstream URL, a server's command after --, or a --config with targets")
	}
	if f.activeCalls != "" {
		for name, target := range config.Targets {
			target.Active.Calls = f.activeCalls
			config.Targets[name] = target
		}
	}
	f.addresses.apply(&config)
	config.ForwardListen = cmp.Or(f.forwardListen, config.ForwardListen)
	config.ExternalURL = cmp.Or(f.externalURL, config.ExternalURL)
	if f.tls != (configs.ServerTLS{}) {
		config.TLS = f.tls
	}
	config.Enforce = config.Enforce || f.enforce
	config.AllowedHosts = append(config.AllowedHosts, f.allowedHosts...)
	config.AllowedOrigins = append(config.AllowedOrigins, f.allowedOrigins...)
	if config.DataDir, err = a.dataDir(config.DataDir); err != nil {
		return config, err
	}
	if err = config.Validate(); err != nil && f.target.URL != "" {
		err = errors.New(strings.Replace(err.Error(), "targets."+f.name+".url:", "--upstream:", 1))
	}
	return config, err
}

func (a *app) serve(ctx context.Context, load func() (configs.Config, error)) error {
	ctx, stop := untilInterrupted(ctx)
	defer stop()
	hangups := make(chan os.Signal, 1)
	signal.Notify(hangups, syscall.SIGHUP)
	defer signal.Stop(hangups)
	// A log reader that has gone must not end the relay.
	brokenPipes := make(chan os.Signal, 1)
	signal.Notify(brokenPipes, syscall.SIGPIPE)
	defer signal.Stop(brokenPipes)

	config, err := load()
	if err != nil {
		return err
	}
	if budget, source := memory.Configure(int64(config.Limits.Memory)); budget > 0 {
		a.logger.Info("memory budget", "size", humanize.IBytes(uint64(budget)), "from", source)
	}
	setHeapFloor()
	running, err := daemon.Start(daemon.Options{Config: config, Load: load, Logger: a.logger})
	if err != nil {
		return err
	}
	go func() {
		for {
			select {
			case <-hangups:
				_ = running.Reload("SIGHUP") // it logs the outcome, and sets a gauge
			case <-ctx.Done():
				return
			}
		}
	}()
	return running.Wait(ctx)
}
