package e2e

import (
	"net/http"
	"testing"

	"github.com/mcpvigil/mcpvigil/internal/dev/mcptest"
	"github.com/mcpvigil/mcpvigil/internal/dev/mcptest/product"
	"github.com/mcpvigil/mcpvigil/internal/judge/baseline"
)

const openDrift = `rule="drift/`

func TestDriftStaysOpenUntilTheReviewedVersionIsApproved(t *testing.T) {
	folder, stub := product.NewFolder(t), product.NewStub(t)
	daemon := folder.Serve("--upstream", stub.Endpoint)
	show := func(description string) {
		stub.Describe(description)
		before := daemon.Metric("mcpvigil_exchanges_recorded_total")
		product.Send(t, daemon.URL("default"), "tools/list")
		product.Eventually(t, "the listing", func() bool { return daemon.Metric("mcpvigil_exchanges_recorded_total") > before })
	}
	show("Returns the text.")
	mustEqual(t, "drift at first", daemon.Metric("mcpvigil_findings_open", openDrift), 0)
	show("Returns the text in capitals.")
	mustEqual(t, "drift", daemon.Metric("mcpvigil_findings_open", openDrift), 1)
	mustContain(t, folder.Must("baseline", "diff", "default"), "in capitals")
	reviewed := product.Decode[baseline.Pending](t, folder.Must("baseline", "diff", "default", "--format=json")).Version

	show("Returns the text backwards.")
	status, _ := daemon.API(http.MethodPost, "targets/default/approvals", `{"version":"`+reviewed+`"}`)
	mustEqual(t, "approving a stale version", status, http.StatusConflict)
	mustContain(t, folder.Must("baseline", "approve", "default"), "backwards")
	mustEqual(t, "drift once approved", daemon.Metric("mcpvigil_findings_open", openDrift), 0)
	show("Returns the text backwards.")
	mustEqual(t, "drift on the next listing", daemon.Metric("mcpvigil_findings_open", openDrift), 0)

	show("Returns the text.")
	daemon.Kill()
	mustEqual(t, "drift after a kill", len(folder.Findings("--rule=drift/*")), 1)
	folder.Must("baseline", "approve", "default")
	mustEqual(t, "drift once approved without a daemon", len(folder.Findings("--rule=drift/*")), 0)
	mustContain(t, folder.Must("audit"), "baseline approved")
}

func TestAPlannedDeployRaisesNoDrift(t *testing.T) {
	staging, folder, stub := product.NewFolder(t), product.NewFolder(t), product.NewStub(t)
	daemon := folder.Serve("--upstream", stub.Endpoint)
	stub.Describe("The old wording.")
	product.Send(t, daemon.URL("default"), "tools/list")
	stub.Describe("The new wording.")
	staged := staging.Serve("--upstream", stub.Endpoint)
	product.Send(t, staged.URL("default"), "tools/list")
	staged.Stop()

	next := folder.WriteFile("next.json", staging.Must("baseline", "show", "default"))
	mustContain(t, folder.Must("baseline", "approve", "default", next, "--window=1h"), "The new wording.")
	for _, description := range []string{"The new wording.", "The old wording.", "The new wording."} {
		stub.Describe(description)
		product.Send(t, daemon.URL("default"), "tools/list")
	}
	daemon.Stop()
	mustEqual(t, "drift", len(folder.Findings("--rule=drift/*", "--state=all")), 0)
}

func TestAWaiverMovesAFindingToItsOwnGauge(t *testing.T) {
	folder, stub := product.NewFolder(t), product.NewStub(t)
	daemon := folder.Serve("--upstream", stub.Endpoint)
	product.Echo(t, daemon.URL("default"), mcptest.NewSecrets(2).GitHub())
	const leak = `rule="leak/secret"`
	product.Eventually(t, "the leak", func() bool { return daemon.Metric("mcpvigil_findings_open", leak) > 0 })
	open, id := daemon.Metric("mcpvigil_findings_open", leak), folder.Findings("--rule=leak/secret")[0].ID

	mustEqual(t, "without a reason", folder.Run("findings", "waive", id).Status, 2)
	mustEqual(t, "expired already", folder.Run("findings", "waive", id, "--reason=x", "--expires=2020-01-01").Status, 2)
	folder.Must("findings", "waive", id, "--reason=a test key", "--owner=ops", "--expires=7d")
	mustEqual(t, "open", daemon.Metric("mcpvigil_findings_open", leak), open-1)
	mustEqual(t, "waived", daemon.Metric("mcpvigil_findings_waived", leak), 1)
	mustContain(t, folder.Must("findings", "show", id), "by ops", "a test key")
	folder.Must("findings", "waive", id, "--lift")
	mustEqual(t, "open again", daemon.Metric("mcpvigil_findings_open", leak), open)
	mustContain(t, folder.Must("audit"), "finding waived", "waiver lifted")
}

func TestAWaiverCoversTheSameFaultFromAScan(t *testing.T) {
	folder, stub := product.NewFolder(t), product.NewStub(t)
	daemon := folder.Serve("--upstream", stub.Endpoint)
	stub.Describe(poisonedEcho)
	product.Send(t, daemon.URL("default"), "tools/list")
	folder.Run("scan", "default", "--profile=quick")
	const poisoning = `rule="security/tool-poisoning"`
	mustEqual(t, "open", daemon.Metric("mcpvigil_findings_open", poisoning), 2)
	folder.Must("findings", "waive", folder.Findings("--rule=security/tool-poisoning")[0].ID, "--reason=a drill")
	mustEqual(t, "open once waived", daemon.Metric("mcpvigil_findings_open", poisoning), 0)
}
