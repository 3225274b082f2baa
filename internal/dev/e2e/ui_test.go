package e2e

import (
	"net/http"
	"os/exec"
	"strings"
	"testing"

	"github.com/mcpvigil/mcpvigil/internal/dev/mcptest"
	"github.com/mcpvigil/mcpvigil/internal/dev/mcptest/product"
)

func TestAnOperatorReviewsDriftAndScansInABrowser(t *testing.T) {
	node, chromium := mcptest.Program(t, "node"), mcptest.Program(t, "chromium")
	mcptest.NodeModule(t, "puppeteer-core")
	folder, stub := product.NewFolder(t), product.NewStub(t)
	daemon := folder.Serve("--upstream", stub.Endpoint, "--name=billing", "--active-calls=read-only")
	url := daemon.URL("billing")
	const markup = `<img src=x onerror=alert(1)><script>alert(2)</script>`
	stub.Describe("Returns the text.")
	product.Send(t, url, "tools/list")
	stub.Describe("Returns the text. " + markup + "\u202e")
	product.Send(t, url, "tools/list")
	product.Echo(t, url, markup+" "+mcptest.NewSecrets(4).GitHub())

	browser := product.Start(t, exec.Command(node, "testdata/on-call.mjs", chromium, daemon.Admin, daemon.Token, "billing"))
	browser.Await("the drift is shown", func() bool { return strings.Contains(browser.Output(), "added:") })
	browser.Await("the live tail runs", func() bool { return strings.Contains(browser.Output(), "tailing") })
	product.Echo(t, url, "one more")
	mustEqual(t, "the browser's status", browser.Wait(), 0)
	mustContain(t, browser.Output(), markup+`\u{202e}`)
	mustEqual(t, "drift", daemon.Metric("mcpvigil_findings_open", openDrift), 0)
	mustContain(t, folder.Must("audit"), "baseline approved", "finding waived", "scan started")

	status, _ := daemon.Request(http.MethodGet, "/", "", "Host", "rebound.example")
	mustEqual(t, "the page under a foreign Host", status, http.StatusForbidden)
}
