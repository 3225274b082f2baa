package daemon

import (
	"context"
	"errors"
	"log/slog"

	"github.com/mcpvigil/mcpvigil/configs"
	"github.com/mcpvigil/mcpvigil/proxy"
)

// Check reports what would stop a valid config from being served, other than
// the state of ports and of the data folder. It starts nothing.
func Check(config configs.Config) error {
	quiet := slog.New(slog.DiscardHandler)
	_, certificateErr := adminCertificate(config, quiet)
	relay, err := proxy.New(proxy.Options{Config: config, Logger: quiet})
	if err == nil {
		err = relay.Shutdown(context.Background())
	}
	return errors.Join(certificateErr, err, checkLoops(config))
}
