package clientsetup

import (
	"cmp"
	"errors"
	"maps"
	"net"
	"net/url"
	"slices"

	"github.com/mcpvigil/mcpvigil/configs"
	"github.com/mcpvigil/mcpvigil/internal/base/clientconfig"
)

// addressAt returns where a daemon serves a remote server, or why it does not.
func addressAt(daemon *configs.Config, server *clientconfig.Server) (string, error) {
	name, err := targetFor(daemon, server)
	if err != nil {
		return "", err
	}
	target := daemon.Targets[name]
	upstream, err := url.Parse(target.URL)
	if err != nil {
		return "", errors.New("its target's URL cannot be read")
	}
	host, port, _ := net.SplitHostPort(cmp.Or(target.Listen, daemon.Listen))
	if port == "0" {
		return "", errors.New("the daemon has no fixed port for it")
	}
	if host == "" || net.ParseIP(host).IsUnspecified() {
		host = "127.0.0.1"
	}
	if target.Listen == "" && target.Host != "" {
		host = (&url.URL{Host: target.Host}).Hostname()
	}
	address := "http://"
	if daemon.TLS.CertFile != "" {
		address = "https://"
	}
	address += net.JoinHostPort(host, port)
	if target.Host == "" && target.Listen == "" && len(daemon.Targets) > 1 {
		address += "/" + url.PathEscape(name)
	}
	// The daemon adds the query, which may hold a credential.
	return address + cmp.Or(upstream.EscapedPath(), "/"), nil
}

// targetFor goes by the URL, since a target of the same name may be another
// server, which must not get this one's credentials.
func targetFor(daemon *configs.Config, server *clientconfig.Server) (string, error) {
	address, err := server.URL.Resolve()
	if err != nil {
		return "", errors.New("its URL cannot be told: line " + err.Error())
	}
	if daemon.Targets[server.Target].URL == address {
		return server.Target, nil
	}
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(daemon.Targets)), func(name string) bool { return daemon.Targets[name].URL != address })
	switch len(names) {
	case 0:
		return "", errors.New("the daemon's config has no target with its URL")
	case 1:
		return names[0], nil
	}
	return "", errors.New("several targets have its URL; give the right one the name " + server.Target)
}
