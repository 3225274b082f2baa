package hostguard

import (
	"cmp"
	"net"
	"net/url"
	"slices"
	"strings"

	"github.com/mcpvigil/mcpvigil/configs"
)

// ServedAt returns a test of whether agents reach a target through the proxy at an address.
// A host must be named in the config: "*" would let a server claim any resource as its own.
func ServedAt(config configs.Config, name string) func(*url.URL) bool {
	target := config.Targets[name]
	listenHost, listenPort, _ := net.SplitHostPort(cmp.Or(target.Listen, config.Listen)) // the config was validated
	var names []string
	for _, allowed := range slices.Concat(config.AllowedHosts, []string{listenHost}) {
		if allowed = HostName(allowed); allowed != "*" && allowed != "" && !isAddress(allowed) && !IsLoopback(allowed) {
			names = append(names, allowed)
		}
	}
	alone := target.Listen != "" || len(config.Targets) == 1
	return func(address *url.URL) bool {
		host := HostName(address.Host)
		byName := strings.HasPrefix(address.EscapedPath()+"/", "/"+url.PathEscape(name)+"/")
		switch {
		case target.Host != "":
			return host == HostName(target.Host)
		case !byName && !alone:
			return false
		}
		// A container's published port is seldom the one that it listens on.
		return MatchesAny(names, host) || (isAddress(host) || IsLoopback(host)) && address.Port() == listenPort || IsLoopback(host) && byName
	}
}
