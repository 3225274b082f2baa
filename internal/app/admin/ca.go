package admin

import (
	"net/http"

	"github.com/mcpvigil/mcpvigil/internal/store/datadir"
	"github.com/mcpvigil/mcpvigil/proxy"
)

// forwardCA gives the certificate alone, and only one that the daemon has made for itself.
func (a api) forwardCA(*http.Request) (any, error) {
	config := a.Monitor.Config()
	if config.ForwardListen == "" {
		return nil, &Error{http.StatusNotFound, "the daemon runs no forward proxy; set forward_listen"}
	}
	certificate, err := proxy.ForwardCA(datadir.CA(config.DataDir))
	return file("mcpvigil-ca.pem", "application/x-pem-file", certificate), err
}
