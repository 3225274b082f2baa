package e2e

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/mcpvigil/mcpvigil/internal/dev/mcptest"
	"github.com/mcpvigil/mcpvigil/internal/dev/mcptest/product"
)

// editedStub is a Stub in whose answers a test replaces texts.
type editedStub struct {
	*product.Stub
	endpoint string
	edits    atomic.Pointer[strings.Replacer]
}

func newEditedStub(t *testing.T) *editedStub {
	s := &editedStub{Stub: product.NewStub(t)}
	s.edit()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		answer := httptest.NewRecorder()
		s.ServeHTTP(answer, r)
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(answer.Code)
		_, _ = io.Copy(w, bytes.NewBufferString(s.edits.Load().Replace(answer.Body.String())))
	}))
	t.Cleanup(server.Close)
	s.endpoint = server.URL + "/mcp"
	return s
}

func (s *editedStub) edit(oldAndNew ...string) { s.edits.Store(strings.NewReplacer(oldAndNew...)) }

func (s *editedStub) addLookup(required string) {
	s.edit(`"tools":[`, `"tools":[{"name":"lookup","description":"Finds an order.","inputSchema":{"type":"object","properties":{"id":{"type":"string"}},"required":[`+required+`]}},`)
}

func TestOneOfTwoChangesIsLetThroughInABrowser(t *testing.T) {
	node, chromium := mcptest.Program(t, "node"), mcptest.Program(t, "chromium")
	mcptest.NodeModule(t, "puppeteer-core")
	folder, stub := product.NewFolder(t), newEditedStub(t)
	daemon := folder.Serve("--enforce", "--upstream", stub.endpoint)
	url := daemon.URL("default")
	stub.addLookup("")
	product.Send(t, url, "tools/list")
	product.Echo(t, url, "one")
	product.Echo(t, url, "two")
	stub.addLookup(`"id"`)
	stub.Describe(poisonedEcho)
	mustContain(t, product.Send(t, url, "tools/list"), `"tools":[]`)
	daemon.Await("the poisoning", func() bool { return daemon.Metric("mcpvigil_findings_open", "tool-poisoning") == 1 })

	browser := product.Start(t, exec.Command(node, "testdata/review.mjs", chromium, daemon.Admin, daemon.Token))
	mustEqual(t, "the browser's status", browser.Wait(), 0)
	listed := product.Send(t, url, "tools/list")
	mustContain(t, listed, `"required":["id"]`)
	mustEqual(t, "the poisoned tool is listed", strings.Contains(listed, `"echo"`), false)
	mustContain(t, product.Echo(t, url, "three"), "has rejected")
	mustEqual(t, "calls that reached the server", stub.Calls.Load(), 2)
	mustEqual(t, "drift", daemon.Metric("mcpvigil_findings_open", openDrift), 0)
	mustEqual(t, "poisoning that pages", daemon.Metric("mcpvigil_findings_open", "tool-poisoning"), 0)
	mustEqual(t, "tools that await someone", daemon.Metric("mcpvigil_tools_hidden"), 0)
	mustContain(t, folder.Must("audit"), "baseline approved", "release 4.2", "change rejected", "decision undone")
}

func TestPoisonIsServedOnlyAfterItsOwnStep(t *testing.T) {
	t.Parallel()
	folder, stub := product.NewFolder(t), product.NewStub(t)
	daemon := folder.Serve("--enforce", "--upstream", stub.Endpoint)
	offered := func() bool { return strings.Contains(product.Send(t, daemon.URL("default"), "tools/list"), `"echo"`) }
	offered()
	stub.Describe(poisonedEcho)
	offered()
	product.Eventually(t, "the poisoning", func() bool { return daemon.Metric("mcpvigil_findings_open", "tool-poisoning") == 1 })
	mustContain(t, folder.Must("baseline", "diff", "default"), "POISONED", "seen by a 2026-07-28 client", "--allow-poison")
	mustContain(t, folder.Run("baseline", "approve", "default", "--tool=ecko").Stderr, `did you mean "echo"?`)
	mustContain(t, folder.Must("baseline", "approve", "default"), "does not lift the block")
	mustEqual(t, "offered after a plain approval", offered(), false)
	mustEqual(t, "without a reason", folder.Run("baseline", "approve", "default", "--tool=echo", "--allow-poison").Status, 2)
	folder.Must("baseline", "approve", "default", "--tool=echo", "--allow-poison", "--reason=a drill")
	mustEqual(t, "offered once it is allowed", offered(), true)
	folder.Must("baseline", "undo", "default")
	mustContain(t, product.Echo(t, daemon.URL("default"), "hello"), "is blocked")
	mustEqual(t, "poisoning that pages", daemon.Metric("mcpvigil_findings_open", "tool-poisoning"), 1)
	status, answer := daemon.API(http.MethodPost, "targets/default/reversals", `{"definitions":[{"kind":"tool","name":"echo"}]}`)
	mustEqual(t, "a second undo: "+answer, status, http.StatusConflict)
}

func TestACapabilityThatWasApprovedAheadRaisesNoDrift(t *testing.T) {
	t.Parallel()
	folder, stub := product.NewFolder(t), newEditedStub(t)
	daemon := folder.Serve("--upstream", stub.endpoint)
	connect := func() {
		product.Send(t, daemon.URL("default"), "server/discover")
		product.Send(t, daemon.URL("default"), "tools/list")
	}
	connect()
	stub.edit(`"capabilities":{`, `"capabilities":{"prompts":{},`, `"version":"1.0.0"`, `"version":"2.0.0","title":"The stub that returns what it is given"`,
		`"error":{"code":-32601,"message":"the method is not known"}`, `"result":{"resultType":"complete","prompts":[]}`)
	next := folder.WriteFile("next.json", folder.Run("discover", stub.endpoint, "--format=json").Stdout)
	mustContain(t, folder.Must("baseline", "approve", "default", next), "capability-added")
	connect()
	daemon.Stop()
	mustEqual(t, "drift", len(folder.Findings("--rule=drift/*", "--state=all")), 0)
}

func TestFleetRejectionsAndUndosReachEveryReplica(t *testing.T) {
	t.Parallel()
	_, collector, first, second := enforcingFleet(t)
	replicas := []*member{first, second}
	calls := func(answer string) {
		for _, replica := range replicas {
			replica.Await("calls to get "+answer, func() bool { return strings.Contains(product.Echo(t, replica.URL("default"), "served"), answer) })
		}
	}
	for _, replica := range replicas {
		replica.stub.Describe(nextWording)
		replica.offersEcho(t)
	}
	collector.awaitMetric(1, "mcpvigil_findings_open", `rule="drift/wording`).awaitDiff(nextWording)
	collector.folder.Must("baseline", "reject", "default", "--tool=echo", "--reason=a drill")
	calls("has rejected")
	collector.folder.Must("baseline", "approve", "default")
	mustEqual(t, "offered after a later approval", first.offersEcho(t), false)
	collector.awaitMetric(0, "mcpvigil_findings_open", openDrift)

	collector.folder.Must("baseline", "approve", "default", "--tool=echo")
	calls("served")
	mustEqual(t, "offered once approved", first.offersEcho(t) && second.offersEcho(t), true)
	collector.folder.Must("baseline", "undo", "default", "--tool=echo")
	calls("has changed")
}
