package fleet

import (
	"crypto/tls"
	"crypto/x509"
	"log/slog"

	"github.com/nats-io/nats.go"

	"github.com/mcpvigil/mcpvigil/configs"
	"github.com/mcpvigil/mcpvigil/internal/base/certwatch"
)

// secure has each connection to the broker use the certificate files as they are then.
func secure(settings configs.ClientTLS) (nats.Option, error) {
	files := certwatch.Files{Cert: settings.CertFile, Key: settings.KeyFile, CA: settings.CAFile}
	watcher, err := certwatch.New("fleet.tls", files, settings.Load, slog.New(slog.DiscardHandler)) // the daemon logs changes
	if err != nil {
		return nil, err
	}
	return func(options *nats.Options) error {
		options.RootCAsCB = func() (*x509.CertPool, error) {
			watcher.Refresh()
			return watcher.Config().RootCAs, nil
		}
		if watcher.Certificate() != nil {
			options.TLSCertCB = func() (tls.Certificate, error) {
				watcher.Refresh()
				return *watcher.Certificate(), nil
			}
		}
		return nats.Secure(watcher.Config())(options)
	}, nil
}
