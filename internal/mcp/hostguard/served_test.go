package hostguard_test

import (
	"net/url"
	"testing"

	"github.com/mcpvigil/mcpvigil/configs"
	"github.com/mcpvigil/mcpvigil/internal/mcp/hostguard"
)

func TestATargetIsServedOnlyAtItsOwnAddresses(t *testing.T) {
	config := configs.Config{
		Listen: ":8470", AllowedHosts: []string{"mcp.corp.test", "*"},
		Targets: map[string]configs.Target{"shop": {}, "mail": {Host: "mail.corp.test"}, "wiki": {Listen: "127.0.0.1:9000"}},
	}
	for _, c := range []struct {
		target, address string
		want            bool
	}{
		{"shop", "https://mcp.corp.test/shop/mcp", true},
		{"shop", "http://10.0.0.7:8470/shop", true},
		{"shop", "http://localhost:18470/shop/mcp", true},
		{"shop", "https://mcp.corp.test/shop2/mcp", false},
		{"shop", "https://mcp.corp.test/", false},
		{"shop", "https://bank.test/shop/mcp", false},
		{"mail", "https://mail.corp.test/mcp", true},
		{"mail", "https://mcp.corp.test/shop/mcp", false},
		{"wiki", "http://127.0.0.1:9000/mcp", true},
		{"wiki", "http://127.0.0.1:9001/mcp", false},
	} {
		address, _ := url.Parse(c.address)
		if got := hostguard.ServedAt(config, c.target)(address); got != c.want {
			t.Errorf("%s at %s: %v", c.target, c.address, got)
		}
	}
}
