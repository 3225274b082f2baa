package e2e

import (
	"net/http"
	"strings"
	"testing"

	"github.com/mcpvigil/mcpvigil/internal/dev/mcptest/product"
)

func TestTheAPINeedsItsTokenAndOurHost(t *testing.T) {
	folder, stub := product.NewFolder(t), product.NewStub(t)
	folder.Env = []string{"MCPVIGIL_ADMIN_TOKEN=from-the-environment"}
	daemon := folder.Serve("--upstream", stub.Endpoint, "--name", "private")
	const right = "Bearer from-the-environment"
	for _, c := range []struct {
		path    string
		headers []string
		want    int
	}{
		{"/api/v1/targets", []string{"Authorization", right}, 200},
		{"/api/v1/targets", nil, 401},
		{"/api/v1/nothing", nil, 401},
		{"/api/v1/targets", []string{"Authorization", "Bearer "}, 401},
		{"/api/v1/targets", []string{"Authorization", "Bearer wrong"}, 401},
		{"/api/v1/targets", []string{"Authorization", right, "Host", "rebound.example"}, 403},
		{"/api/v1/targets", []string{"Authorization", right, "Origin", "https://elsewhere.example"}, 403},
		{"/metrics", []string{"Host", "scraper.example"}, 200},
		{"/healthz", []string{"Host", "kubelet.example"}, 200},
		{"/readyz", []string{"Host", "kubelet.example"}, 200},
	} {
		status, body := daemon.Request(http.MethodGet, c.path, "", c.headers...)
		if status != c.want || (status != 200 && strings.Contains(body, "private")) {
			t.Errorf("%s with %v: %d %s", c.path, c.headers, status, body)
		}
	}
	folder.Env = nil
	mustContain(t, folder.Must("targets"), "private")
}

func TestTheAPINamesMistakes(t *testing.T) {
	daemon := product.NewFolder(t).Serve("--upstream", product.NewStub(t).Endpoint)
	for _, c := range []struct {
		method, route, body string
		status              int
		want                string
	}{
		{"GET", "findings", "", 200, `"findings":[]`},
		{"GET", "exchanges", "", 200, `"exchanges":[]`},
		{"GET", "findings?sevrity=high", "", 400, `severity`},
		{"GET", "exchanges?limit=many", "", 400, "limit"},
		{"GET", "exchanges/7", "", 404, "error"},
		{"GET", "findings/ffff", "", 404, "ffff"},
		{"GET", "targets/defauld", "", 404, `default`},
		{"GET", "targets/..%2Fkey/baseline", "", 404, "no target"},
		{"GET", "targets/default/baseline", "", 404, "no baseline yet"},
		{"POST", "targets/default/approvals", `{"versiom":"1"}`, 400, "versiom"},
		{"DELETE", "targets", "", 405, "GET"},
	} {
		if status, body := daemon.API(c.method, c.route, c.body); status != c.status || !strings.Contains(body, c.want) {
			t.Errorf("%s %s: %d %s", c.method, c.route, status, body)
		}
	}
}
