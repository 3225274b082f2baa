package daemon

import (
	"errors"
	"fmt"
	"maps"
	"net"
	"slices"
	"syscall"

	"github.com/mcpvigil/mcpvigil/configs"
)

// The settings that name a listener. A target's own is targets.NAME.listen.
const (
	agentsKey  = "listen"
	adminKey   = "admin_listen"
	forwardKey = "forward_listen"
)

var flagOf = map[string]string{agentsKey: "--listen", adminKey: "--admin-listen", forwardKey: "--forward-listen"}

func targetKey(name string) string { return "targets." + name + ".listen" }

// addresses returns what a config listens on, by setting.
func addresses(config configs.Config) map[string]string {
	if config.Fleet.Role == configs.RoleCollector {
		return map[string]string{adminKey: config.AdminListen}
	}
	all := map[string]string{agentsKey: config.Listen, adminKey: config.AdminListen, forwardKey: config.ForwardListen}
	for name, target := range config.Targets {
		all[targetKey(name)] = target.Listen
	}
	maps.DeleteFunc(all, func(_, address string) bool { return address == "" })
	return all
}

type listeners map[string]net.Listener

// listen binds every address or none.
func listen(config configs.Config) (listeners, error) {
	bound, wanted := listeners{}, addresses(config)
	for _, key := range slices.Sorted(maps.Keys(wanted)) {
		listener, err := net.Listen("tcp", wanted[key])
		if err != nil {
			bound.close()
			return nil, listenError(key, wanted[key], err)
		}
		bound[key] = listener
	}
	return bound, nil
}

func listenError(key, address string, err error) error {
	setting := key
	if flag := flagOf[key]; flag != "" {
		setting = flag + " (" + key + " in a config)"
	}
	if errors.Is(err, syscall.EADDRINUSE) {
		return fmt.Errorf("the address %s is already in use; stop what listens there, or choose another with %s", address, setting)
	}
	return fmt.Errorf("cannot listen on %s, as %s asks: %w", address, setting, err)
}

func (l listeners) close() {
	for _, listener := range l {
		_ = listener.Close() // a served one is closed already
	}
}

// urlOf is how this machine reaches a listener.
func urlOf(listener net.Listener, certificate configs.ServerTLS) string {
	address := *listener.Addr().(*net.TCPAddr)
	if address.IP.IsUnspecified() {
		address.IP = net.IPv4(127, 0, 0, 1)
	}
	if certificate.CertFile != "" {
		return "https://" + address.String()
	}
	return "http://" + address.String()
}
