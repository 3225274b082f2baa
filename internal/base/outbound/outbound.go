// Package outbound chooses the HTTP proxy for requests that mcpvigil makes itself.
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
