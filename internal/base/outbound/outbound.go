// Package outbound holds the rules for connections to servers, which the relay
// and the scanner share: the proxy to use, when a connection is given up, and
// that no request runs twice.
package outbound

import (
	"net/http"
	"net/url"

	"golang.org/x/net/http/httpproxy"
)

// Proxy is http.ProxyFromEnvironment without its cache, which go-sdk fills
// before main runs. A daemon drops the variables that name its own forward proxy.
func Proxy(request *http.Request) (*url.URL, error) {
	return httpproxy.FromEnvironment().ProxyFunc()(request.URL)
}
