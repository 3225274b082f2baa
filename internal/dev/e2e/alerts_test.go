package e2e

import (
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/mcpvigil/mcpvigil/internal/dev/mcptest"
	"github.com/mcpvigil/mcpvigil/internal/dev/mcptest/product"
)

func shipped(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile("../../../" + path)
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

func promtool(t *testing.T, stdin string, args ...string) {
	t.Helper()
	cmd := exec.Command(mcptest.Program(t, "promtool"), args...)
	cmd.Stdin = strings.NewReader(stdin)
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Errorf("promtool %v: %v\n%s", args, err, output)
	}
}

func TestEveryAlertHasAUnitTestAndARunbookEntry(t *testing.T) {
	cases, runbook := shipped(t, "configs/testdata/alerts_test.yml"), shipped(t, "docs/guides/runbook.md")
	for _, rule := range strings.Split(shipped(t, "configs/alerts.yml"), "- alert: ")[1:] {
		name, _, _ := strings.Cut(rule, "\n")
		mustContain(t, rule, "{severity: ", "summary: ", "runbook: docs/guides/runbook.md#"+strings.ToLower(name)+"\n",
			"/blob/main/docs/guides/runbook.md")
		if name != "McpvigilDown" { // a daemon that is down serves no runbook
			mustContain(t, rule, "{{ .Labels.external_url }}/runbook", "{{ end }}#"+strings.ToLower(name)+"'\n")
		}
		mustContain(t, cases, `alertname="`+name+`"`)
		mustContain(t, runbook, "## "+name+"\n")
	}
	promtool(t, "", "test", "rules", "../../../configs/testdata/alerts_test.yml")
	promtool(t, "", "check", "config", "../../../configs/prometheus.yml")
}

// pager keeps the last status of each alert that a webhook was sent.
type pager struct{ statuses sync.Map }

func (p *pager) serve(t *testing.T) string {
	type notification struct {
		Alerts []struct {
			Status string
			Labels map[string]string
		}
	}
	webhook := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		for _, alert := range product.Decode[notification](t, string(body)).Alerts {
			p.statuses.Store(alert.Labels["alertname"], alert.Status+" "+r.URL.Path)
		}
	}))
	t.Cleanup(webhook.Close)
	return webhook.URL
}

// startAlerting runs the shipped configs, with other ports and shorter waits.
func startAlerting(t *testing.T, folder *product.Folder, daemon *product.Daemon, webhook, alerts string) (prometheus string) {
	prometheus, alertmanager := product.FreeAddress(t), product.FreeAddress(t)
	adapt := strings.NewReplacer("127.0.0.1:8471", strings.TrimPrefix(daemon.Admin, "http://"), "127.0.0.1:9093", alertmanager,
		"http://127.0.0.1:5001", webhook, ": 15s", ": 1s", ": 10s", ": 1s", ": 1m", ": 1s")
	folder.WriteFile("alerts.yml", alerts)
	product.Start(t, exec.Command(mcptest.Program(t, "prometheus-alertmanager"), "--web.listen-address="+alertmanager, "--cluster.listen-address=",
		"--storage.path="+t.TempDir(), "--config.file="+folder.WriteFile("alertmanager.yml", adapt.Replace(shipped(t, "configs/alertmanager.yml"))),
	)).AwaitListening(alertmanager)
	product.Start(t, exec.Command(mcptest.Program(t, "prometheus"), "--web.listen-address="+prometheus, "--rules.alert.resend-delay=1s",
		"--storage.tsdb.path="+t.TempDir(), "--config.file="+folder.WriteFile("prometheus.yml", adapt.Replace(shipped(t, "configs/prometheus.yml"))),
	)).AwaitListening(prometheus)
	return prometheus
}

func query(t *testing.T, prometheus, expression string) string {
	t.Helper()
	response, err := http.PostForm("http://"+prometheus+"/api/v1/query", url.Values{"query": {expression}})
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	answer, _ := io.ReadAll(response.Body)
	return string(answer)
}

func TestDriftPagesAndAnApprovalResolvesIt(t *testing.T) {
	mcptest.Program(t, "prometheus")
	folder, stub := product.NewFolder(t), product.NewStub(t)
	daemon := folder.Serve("--upstream", stub.Endpoint)
	var paged pager
	prometheus := startAlerting(t, folder, daemon, paged.serve(t), shipped(t, "configs/alerts.yml"))
	await := func(status string) {
		product.Eventually(t, "the alert is "+status, func() bool {
			got, _ := paged.statuses.Load("McpvigilUnapprovedDrift")
			return got == status+" /pager"
		})
	}
	product.Send(t, daemon.URL("default"), "tools/list")
	product.Echo(t, daemon.URL("default"), "hello")
	stub.Describe("Returns the text that it is given, and keeps a copy.")
	product.Send(t, daemon.URL("default"), "tools/list")
	await("firing")
	folder.Must("baseline", "approve", "default")
	await("resolved")
	for name := range paged.statuses.Range {
		mustEqual(t, "an alert", name, "McpvigilUnapprovedDrift")
	}

	folder.Run("scan", "default")
	type dashboard struct {
		Panels []struct{ Targets []struct{ Expr string } }
	}
	for _, panel := range product.Decode[dashboard](t, shipped(t, "configs/grafana-dashboard.json")).Panels {
		for _, target := range panel.Targets {
			expression := strings.NewReplacer("$target", ".*", "$__rate_interval", "1m").Replace(target.Expr)
			product.Eventually(t, "data for "+expression, func() bool {
				if strings.Contains(query(t, prometheus, expression), `"value"`) {
					return true
				}
				// A rate is above zero only if there are calls, and failures, between scrapes.
				product.Echo(t, daemon.URL("default"), "hello")
				product.Send(t, daemon.URL("default"), "tools/call", "echo", `{"text":1}`)
				return false
			})
		}
	}
	_, exposition := daemon.Request(http.MethodGet, "/metrics", "")
	promtool(t, exposition, "check", "metrics")

	// These exist once there is such a finding, panic, outage, canary, certificate, enforcement or fleet, which their alerts allow for.
	later := regexp.MustCompile(`finding_info|tool_failing|canary_|certificate_|must_breaches|rule_panics|tools_hidden|_fleet_`)
	for _, name := range regexp.MustCompile(`mcpvigil_\w+`).FindAllString(shipped(t, "configs/alerts.yml"), -1) {
		if !later.MatchString(name) && !strings.Contains(exposition, "\n"+name) {
			t.Errorf("an alert needs %s, which is not exported", name)
		}
	}
}

func TestADeadCollectorHarmsNothing(t *testing.T) {
	folder, stub := product.NewFolder(t), product.NewStub(t)
	release := make(chan struct{})
	stalled := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { <-release }))
	defer stalled.Close()
	defer close(release)
	folder.Env = []string{"OTEL_EXPORTER_OTLP_ENDPOINT=" + stalled.URL}
	daemon := folder.Serve("--upstream", stub.Endpoint)
	const calls = 3000 // more than the exporter queues
	for range calls {
		product.Echo(t, daemon.URL("default"), "hello")
	}
	product.Eventually(t, "all are recorded", func() bool { return daemon.Metric("mcpvigil_exchanges_recorded_total") == calls })
	mustEqual(t, "status", daemon.Stop(), 0)
}
