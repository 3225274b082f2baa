// Package hostguard checks the Host and Origin of requests, so that web pages
// cannot reach a listener by DNS rebinding or from another site.
package hostguard

import (
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/mcpvigil/mcpvigil/configs"
)

// Guard holds the allowed hosts and origins. The proxy replaces the Host
// header, so a server's own defence against DNS rebinding cannot work.
type Guard struct {
	hosts, origins []string
	anyHost        bool
}

// New allows the names of a config, besides localhost and IP addresses.
func New(config configs.Config) Guard {
	var g Guard
	names := append([]string{config.Listen, config.AdminListen}, config.AllowedHosts...)
	for _, target := range config.Targets {
		names = append(names, target.Host, target.Listen)
	}
	for _, name := range names {
		if name == "*" {
			g.anyHost = true
		} else if name = HostName(name); name != "" {
			g.hosts = append(g.hosts, name)
		}
	}
	for _, origin := range config.AllowedOrigins {
		g.origins = append(g.origins, bareOrigin(origin))
	}
	return g
}

// Check returns why a request is refused, or "".
func (g *Guard) Check(r *http.Request) string {
	host := HostName(r.Host)
	known := host == "" || isAddress(host) || IsLoopback(host) || MatchesAny(g.hosts, host)
	if !known && !g.anyHost {
		return fmt.Sprintf("the host %.100q is not allowed; if mcpvigil is reached by that name, add it to allowed_hosts", host)
	}
	for _, origin := range r.Header["Origin"] {
		parsed, err := url.Parse(origin)
		// A page of our own host is one that the server sent, such as an OAuth consent form.
		local := err == nil && parsed.Host != "" && (IsLoopback(HostName(parsed.Host)) || (known && strings.EqualFold(parsed.Host, r.Host)))
		if !local && !MatchesAny(g.origins, bareOrigin(origin)) {
			return fmt.Sprintf("the origin %.100q is not allowed; to let its pages call, add it to allowed_origins", origin)
		}
	}
	return ""
}

// HostName drops the port, the brackets and the final dot.
func HostName(host string) string {
	if !strings.HasPrefix(host, "[") && strings.Count(host, ":") > 1 {
		return strings.ToLower(host)
	}
	return strings.TrimSuffix(strings.ToLower((&url.URL{Host: host}).Hostname()), ".")
}

// bareOrigin spells an origin as browsers do.
func bareOrigin(origin string) string {
	origin = strings.TrimSuffix(strings.ToLower(origin), "/")
	if strings.HasPrefix(origin, "https:") {
		return strings.TrimSuffix(origin, ":443")
	}
	return strings.TrimSuffix(origin, ":80")
}

func isAddress(host string) bool {
	_, err := netip.ParseAddr(host)
	return err == nil
}

// IsLoopback reports whether a bare host name or address is this machine's own.
func IsLoopback(host string) bool {
	if host == "localhost" || strings.HasSuffix(host, ".localhost") {
		return true
	}
	address, err := netip.ParseAddr(host)
	return err == nil && address.IsLoopback()
}

// MatchesAny matches text against patterns in which one * stands for anything.
func MatchesAny(patterns []string, text string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		before, after, wild := strings.Cut(pattern, "*")
		rest, begins := strings.CutPrefix(text, before)
		return pattern == text || (wild && begins && strings.HasSuffix(rest, after))
	})
}
