package auth_test

import (
	"testing"

	"github.com/mcpvigil/mcpvigil/configs"
	"github.com/mcpvigil/mcpvigil/internal/base/private"
	"github.com/mcpvigil/mcpvigil/internal/mcp/hostguard"
)

func TestTheProxysAddressMayBeTheResource(t *testing.T) {
	g := newGuarded(t, "behind the proxy")
	config := configs.Config{Listen: "127.0.0.1:1", Targets: map[string]configs.Target{"shop": {}, "mail": {}}}

	options := g.options(configs.AccessAuthenticated)
	private.Set(&options, hostguard.ServedAt(config, "mail"))
	if _, got := g.scan(t, options); len(got) != 1 || got[0] != "resource-metadata medium" {
		t.Errorf("the address of another target drew %q", got)
	}

	private.Set(&options, hostguard.ServedAt(config, "shop"))
	if _, got := g.scan(t, options); len(got) > 0 {
		t.Errorf("its own address drew %q", got)
	}

	g.calls.Store(0)
	options.Target.Active.Headers, options.Target.Active.OAuth = nil, configs.OAuth{ClientID: "scanner", ClientSecret: g.secret}
	if g.scan(t, options); g.calls.Load() == 0 {
		t.Error("the scan did not sign in")
	}
}
