// Package daemon runs the proxy, the monitor and the admin listener as one process.
package daemon

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/tls"
	"errors"
	"log/slog"
	"maps"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mcpvigil/mcpvigil/configs"
	"github.com/mcpvigil/mcpvigil/internal/app/admin"
	"github.com/mcpvigil/mcpvigil/internal/app/enforce"
	"github.com/mcpvigil/mcpvigil/internal/app/monitor"
	"github.com/mcpvigil/mcpvigil/internal/base/certwatch"
	"github.com/mcpvigil/mcpvigil/internal/base/private"
	"github.com/mcpvigil/mcpvigil/internal/store/datadir"
	"github.com/mcpvigil/mcpvigil/proxy"
)

// flushTimeout is how long the last exchanges may take to reach the disk.
const flushTimeout = 15 * time.Second

// Options configure a Daemon.
type Options struct {
	// Config must be valid, with DataDir set.
	Config configs.Config
	// Load reads the config again, for a reload.
	Load   func() (configs.Config, error)
	Logger *slog.Logger
}

// Daemon is a running monitor. End it with Wait.
type Daemon struct {
	options   Options
	listeners listeners
	claim     *datadir.Claim
	monitor   *monitor.Monitor
	gates     *enforce.Gates
	proxy     *proxy.Proxy
	admin     *http.Server
	stopOTLP  func(context.Context) error

	runToken     string
	certificate  atomic.Pointer[certwatch.Watcher] // the admin listener's
	brokerTLS    *certwatch.Watcher
	stopWatching context.CancelFunc
	stopping     atomic.Bool
	reloading    sync.Mutex
	switchover   atomic.Pointer[switchover] // the latest reload's
	servers      sync.WaitGroup
	failed       chan error
}

// Start returns once every listener accepts connections.
func Start(options Options) (*Daemon, error) {
	d := &Daemon{options: options, runToken: rand.Text(), failed: make(chan error, 1)}
	if err := d.start(); err != nil {
		return nil, errors.Join(err, d.stop())
	}
	return d, nil
}

func (d *Daemon) start() (err error) {
	config, logger := d.options.Config, d.options.Logger
	certificate, err := adminCertificate(config, logger)
	if err != nil {
		return err
	}
	d.certificate.Store(certificate)
	d.brokerTLS = brokerCertificates(config, logger)
	if d.listeners, err = listen(config); err != nil {
		return err
	}
	// A config that cannot be served must not touch the data folder, whose caps it would set.
	if err := Check(config); err != nil {
		return err
	}
	forgetOwnProxy(config.ForwardListen)
	if err := monitor.CheckCanaries(config); err != nil {
		return err
	}
	if d.claim, err = datadir.NewClaim(config.DataDir); err != nil {
		return err
	}
	if d.monitor, err = monitor.Start(config.DataDir, withinBudget(config), logger); err != nil {
		return err
	}
	if d.stopOTLP, err = d.monitor.ExportOTLP(); err != nil {
		return err
	}
	d.gates = d.monitor.Gates()
	applyGates, err := d.gates.Prepare(config, logger)
	if err != nil {
		return err
	}
	applyGates()
	relay := proxy.Options{Gate: d.gateFor, Config: config, Observe: d.monitor.Observe, Upstream: d.monitor.SetUpstream, Logger: logger}
	private.Set(&relay, d.monitor.Waiting)
	if d.proxy, err = proxy.New(relay); err != nil {
		return err
	}
	d.monitor.AddSamples(d.resourceSamples)
	if config.ForwardListen != "" {
		if _, err := proxy.ForwardCA(datadir.CA(config.DataDir)); err != nil {
			return err
		}
	}
	token, err := datadir.Token(config.DataDir)
	if err != nil {
		return err
	}
	if err := d.monitor.JoinFleet(d.rekey); err != nil {
		return err
	}
	if config.Fleet.Role != configs.RoleCollector {
		d.serveAgents()
	}
	d.serveAdmin(token)
	d.watchCertificates()
	return d.announce()
}

func (d *Daemon) serve(run func() error) {
	d.servers.Go(func() {
		if err := run(); err != nil && !d.stopping.Load() {
			select {
			case d.failed <- err:
			default:
			}
		}
	})
}

func (d *Daemon) serveAgents() {
	config := d.options.Config
	d.serve(func() error { return d.proxy.Serve(d.listeners[agentsKey]) })
	if listener := d.listeners[forwardKey]; listener != nil {
		d.serve(func() error { return d.proxy.ServeForward(listener, datadir.CA(config.DataDir)) })
		d.options.Logger.Info("forward proxy", "url", urlOf(listener, configs.ServerTLS{}))
	}
	for _, name := range slices.Sorted(maps.Keys(config.Targets)) {
		if listener := d.listeners[targetKey(name)]; listener != nil {
			d.serve(func() error { return d.proxy.ServeTarget(name, listener) })
		}
		d.options.Logger.Info("relaying", "target", name, "url", d.TargetURL(name))
		if config.Enforces(name) {
			d.options.Logger.Info("enforcing: unapproved and poisoned tools are blocked", "target", name)
		}
	}
}

func (d *Daemon) serveAdmin(token string) {
	d.monitor.SetAdminURL(d.AdminURL())
	d.admin = &http.Server{
		Handler: admin.Handler(admin.Options{
			Monitor: d.monitor, Tokens: []string{token, d.runToken}, Reload: d.Reload,
			Ready: func() bool { return !d.stopping.Load() },
		}),
		ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute, ConnState: limitAdmin(d.options.Logger),
		ErrorLog: slog.NewLogLogger(d.options.Logger.Handler(), slog.LevelDebug),
	}
	listener := d.listeners[adminKey]
	if d.certificate.Load().Certificate() != nil {
		listener = tls.NewListener(listener, &tls.Config{
			MinVersion:     tls.VersionTLS12,
			GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return d.certificate.Load().Certificate(), nil },
		})
	}
	d.serve(func() error { return d.admin.Serve(listener) })
	d.options.Logger.Info("admin listener", "url", d.AdminURL(), "data_dir", d.options.Config.DataDir)
}

func (d *Daemon) announce() error {
	announcement := datadir.Daemon{URL: d.AdminURL(), Token: d.runToken}
	if certificate := d.certificate.Load().Certificate(); certificate != nil {
		announcement.Certificate = certificate.Certificate[0]
	}
	return d.claim.Announce(announcement)
}

// TargetURL is where agents on this machine reach a target.
func (d *Daemon) TargetURL(name string) string {
	listener := cmp.Or(d.listeners[targetKey(name)], d.listeners[agentsKey])
	return urlOf(listener, d.options.Config.TLS) + d.proxy.Path(name)
}

// AdminURL is where this machine reaches the admin listener.
func (d *Daemon) AdminURL() string { return urlOf(d.listeners[adminKey], d.options.Config.AdminTLS) }

// SignInURL opens the web view, signed in for as long as this daemon runs.
func (d *Daemon) SignInURL() string { return d.AdminURL() + "/#token=" + d.runToken }

// Wait serves until ctx ends or a listener fails. It then closes the standing
// streams, drains the calls and flushes the recording.
func (d *Daemon) Wait(ctx context.Context) (err error) {
	select {
	case <-ctx.Done():
	case err = <-d.failed:
	}
	d.options.Logger.Info("shutting down")
	return errors.Join(err, d.stop())
}

// stop undoes as much as start did.
func (d *Daemon) stop() (err error) {
	d.stopping.Store(true)
	if d.proxy != nil {
		if timeout := d.monitor.Config().DrainTimeout; within(timeout, d.proxy.Shutdown) != nil {
			d.options.Logger.Warn("calls were cut, as they outlasted drain_timeout", "drain_timeout", timeout)
		}
	}
	if d.admin != nil && within(2*time.Second, d.admin.Shutdown) != nil {
		_ = d.admin.Close() // only a long download or an unused connection is left
	}
	d.listeners.close()
	if d.stopWatching != nil {
		d.stopWatching()
	}
	d.servers.Wait()
	if d.monitor != nil {
		err = within(flushTimeout, d.monitor.Close)
	}
	if d.stopOTLP != nil {
		_ = within(2*time.Second, d.stopOTLP) // a dead collector must not make the stop fail
	}
	if d.claim != nil {
		err = errors.Join(err, d.claim.Release())
	}
	return err
}

func within(timeout time.Duration, stop func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	return stop(ctx)
}
