package daemon

import (
	"fmt"
	"maps"
	"net"
	"net/url"
	"os"
	"slices"
	"strings"

	"github.com/mcpvigil/mcpvigil/configs"
)

// checkLoops refuses a target that is the daemon itself. One call to it would
// go round until limits.connections is used up, and lock every agent out.
func checkLoops(config configs.Config) error {
	listening := addresses(config)
	for _, name := range slices.Sorted(maps.Keys(config.Targets)) {
		server, err := url.Parse(config.Targets[name].URL)
		for key, address := range listening {
			if err == nil && reaches(server, address) {
				return fmt.Errorf("the URL of the target %q leads to mcpvigil itself, as %s is %s; give the server's own URL, or listen elsewhere", name, key, address)
			}
		}
	}
	return nil
}

// forgetOwnProxy drops the proxy variables that name our forward listener, as
// they do in a shell that is set up for agents. Our own scans would otherwise
// be recorded as live traffic.
func forgetOwnProxy(forwardListen string) {
	for _, name := range []string{"HTTP_PROXY", "http_proxy", "HTTPS_PROXY", "https_proxy"} {
		value := os.Getenv(name)
		if !strings.Contains(value, "://") {
			value = "http://" + value
		}
		if proxy, err := url.Parse(value); err == nil && reaches(proxy, forwardListen) {
			_ = os.Unsetenv(name) // only a malformed name fails
		}
	}
}

// reaches reports whether a URL surely leads to a listener's address.
func reaches(to *url.URL, listening string) bool {
	host, port, err := net.SplitHostPort(listening)
	wanted := to.Port()
	if wanted == "" {
		wanted = map[string]string{"http": "80", "https": "443"}[to.Scheme]
	}
	if err != nil || to.Hostname() == "" || wanted != port {
		return false
	}
	canonical := func(host string) string { return strings.Replace(strings.ToLower(host), "localhost", "127.0.0.1", 1) }
	if host == "" || net.ParseIP(host).IsUnspecified() {
		ip := net.ParseIP(canonical(to.Hostname()))
		return ip.IsLoopback() || ip.IsUnspecified()
	}
	return canonical(host) == canonical(to.Hostname())
}
