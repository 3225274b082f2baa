package daemon

import (
	"context"
	"fmt"
	"log/slog"

	"github.com/mcpvigil/mcpvigil/configs"
	"github.com/mcpvigil/mcpvigil/internal/base/certwatch"
	"github.com/mcpvigil/mcpvigil/metrics"
)

func adminCertificate(config configs.Config, logger *slog.Logger) (*certwatch.Watcher, error) {
	files := certwatch.Files{Cert: config.AdminTLS.CertFile, Key: config.AdminTLS.KeyFile}
	watcher, err := certwatch.New("admin_tls", files, config.AdminTLS.Load, logger)
	if err != nil {
		return nil, fmt.Errorf("admin_tls: %w", err)
	}
	return watcher, nil
}

// brokerCertificates follows the fleet's files for the log and the metrics.
// The fleet reads them itself as it connects, and reports a failure to start.
func brokerCertificates(config configs.Config, logger *slog.Logger) *certwatch.Watcher {
	settings := config.Fleet.TLS
	watcher, _ := certwatch.New("fleet.tls", certwatch.Files{Cert: settings.CertFile, Key: settings.KeyFile, CA: settings.CAFile}, settings.Load, logger)
	return watcher
}

// watchCertificates follows the files that the proxy does not, until the daemon stops.
func (d *Daemon) watchCertificates() {
	var ctx context.Context
	ctx, d.stopWatching = context.WithCancel(context.Background())
	d.servers.Go(func() { certwatch.Poll(ctx, d.refreshCertificates) })
}

func (d *Daemon) refreshCertificates() {
	d.brokerTLS.Refresh()
	d.reloading.Lock()
	defer d.reloading.Unlock()
	// The command line trusts only the certificate that was announced.
	if d.certificate.Load().Refresh() {
		if err := d.announce(); err != nil {
			d.options.Logger.Warn("cannot tell the command line of the new certificate", "error", err)
		}
	}
}

func certificateSamples(statuses []certwatch.Status) (samples []metrics.Sample) {
	for _, status := range statuses {
		add := func(name, help string, value float64) {
			labels := map[string]string{"setting": status.Setting, "target": status.Target}
			samples = append(samples, metrics.Sample{Name: name, Help: help, Labels: labels, Value: value})
		}
		stale := 0.0
		if status.Stale {
			stale = 1
		}
		add("mcpvigil_certificate_expiry_timestamp_seconds", "When the certificate in use expires.", float64(status.Expires.Unix()))
		add("mcpvigil_certificate_lifetime_seconds", "The time for which it was issued.", float64(status.Expires.Unix()-status.Begins.Unix()))
		add("mcpvigil_certificate_reload_failing", "1 while its files have changed and cannot be loaded.", stale)
	}
	return samples
}
