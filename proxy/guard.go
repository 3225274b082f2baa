package proxy

import (
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/mcpvigil/mcpvigil/configs"
)

// guard keeps web pages from reaching a server through us. We replace the
// Host header, so the server's own defence against DNS rebinding cannot work.
type guard struct {
	hosts, origins []string
	anyHost        bool
}

func newGuard(config configs.Config) guard {
	var g guard
	names := append([]string{config.Listen}, config.AllowedHosts...)
	for _, target := range config.Targets {
		names = append(names, target.Host, target.Listen)
	}
	for _, name := range names {
		if name == "*" {
			g.anyHost = true
		} else if name = hostName(name); name != "" {
			g.hosts = append(g.hosts, name)
		}
	}
	for _, origin := range config.AllowedOrigins {
		g.origins = append(g.origins, bareOrigin(origin))
	}
	return g
}

// check returns why a request is refused, or "".
func (g *guard) check(r *http.Request) string {
	host := hostName(r.Host)
	known := host == "" || isAddress(host) || isLoopback(host) || matchesAny(g.hosts, host)
	if !known && !g.anyHost {
		return fmt.Sprintf("the host %.100q is not allowed; if agents reach mcpvigil by that name, add it to allowed_hosts", host)
	}
	for _, origin := range r.Header["Origin"] {
		parsed, err := url.Parse(origin)
		// A page of our own host is one that the server sent, such as an OAuth consent form.
		local := err == nil && parsed.Host != "" && (isLoopback(hostName(parsed.Host)) || (known && strings.EqualFold(parsed.Host, r.Host)))
		if !local && !matchesAny(g.origins, bareOrigin(origin)) {
			return fmt.Sprintf("the origin %.100q is not allowed; to let its pages call, add it to allowed_origins", origin)
		}
	}
	return ""
}

// hostName drops the port, the brackets and the final dot.
func hostName(host string) string {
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

func isLoopback(host string) bool {
	if host == "localhost" || strings.HasSuffix(host, ".localhost") {
		return true
	}
	address, err := netip.ParseAddr(host)
	return err == nil && address.IsLoopback()
}

// matchesAny matches text against patterns in which one * stands for anything.
func matchesAny(patterns []string, text string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		before, after, wild := strings.Cut(pattern, "*")
		rest, begins := strings.CutPrefix(text, before)
		return pattern == text || (wild && begins && strings.HasSuffix(rest, after))
	})
}

func lowered(texts []string) []string {
	result := make([]string, len(texts))
	for i, text := range texts {
		result[i] = strings.ToLower(text)
	}
	return result
}
