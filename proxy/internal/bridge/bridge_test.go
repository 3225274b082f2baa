package bridge

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/mcpvigil/mcpvigil/configs"
	"github.com/mcpvigil/mcpvigil/internal/mcp/header"
	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
)

func TestIdsAndValuesComeBackAsWritten(t *testing.T) {
	eachEra(t, func(t *testing.T, _ *rig, c, _ *client) {
		const value = `{"n":9007199254740993, "f":1.50,"s":"\u00e9𝄞<"}`
		for _, id := range []string{"0", `"0"`, "9007199254740993", `"\u0041"`, "-1", `"mcpvigil-discover"`} {
			expect(t, c.call(id, "echo", value, "").next(), result(id, value))
		}
		expect(t, c.call("1", "echo", "{\r\n\"pretty\": 1\n}", "").next(), result("1", `{  "pretty": 1 }`))
		large := `{"text":"` + strings.Repeat("x", 5<<20) + `"}`
		expect(t, c.call("2", "echo", large, "").next(), result("2", large))
	})
}

func TestClientsWithTheSameIdAndTokenGetTheirOwnReplies(t *testing.T) {
	eachEra(t, func(t *testing.T, _ *rig, one, other *client) {
		var calls sync.WaitGroup
		for i := range 100 {
			calls.Go(func() {
				c, arguments := []*client{one, other}[i%2], fmt.Sprintf(`{"caller":%d}`, i)
				expect(t, c.call("1", "echo", arguments, "").next(), result("1", arguments))
			})
		}
		calls.Wait()

		first, second := one.hold("1", `{"for":"one"}`), other.hold("1", `{"for":"other"}`)
		one.call("1", "release", "{}", "")
		other.call("1", "release", "{}", "")
		expect(t, first.next()+first.next(), result("1", `{"for":"one"}`))
		expect(t, second.next()+second.next(), result("1", `{"for":"other"}`))
	})
}

func TestNoiseIsReportedAndAnswersNothing(t *testing.T) {
	eachEra(t, func(t *testing.T, r *rig, c, _ *client) {
		expect(t, c.call("5", "noise", "{}", "").next(), result("5", "{}"))
		expectIn(t, r.reports(), "malformed Server v1 ready\n", `malformed {"level":"info"`)
	})
}

func TestADyingChildFailsItsCallsAtOnce(t *testing.T) {
	eachEra(t, func(t *testing.T, r *rig, c, other *client) {
		streaming := c.hold("1", "{}")
		expectIn(t, fmt.Sprint(c.call("2", "die", "{}", "").err), "exit status 7")
		expectIn(t, streaming.next(), `"id":1,"error":{"code":-32603`, "exit status 7")
		expect(t, streaming.next(), "")
		expectIn(t, r.reports(), "up=false")

		if c.session != "" {
			expect(t, c.call("3", "echo", "{}", "").status, http.StatusNotFound)
		}
		expect(t, other.call("3", "echo", "{}", "").next(), result("3", "{}"))
		if reports := r.reports(); !strings.HasSuffix(reports, "up=true\n") {
			t.Errorf("the target answers, but is still reported down:\n%s", reports)
		}
	})
}

func TestAChildDoesNotInheritTheAdminToken(t *testing.T) {
	t.Setenv("MCPVIGIL_ADMIN_TOKEN", "ours")
	eachEra(t, func(t *testing.T, _ *rig, c, _ *client) { expect(t, c.state("token"), `""`) })
}

func TestASessionCarriesTheServersRequestsAndNotifications(t *testing.T) {
	r := newRig(t, legacy, configs.Children{})
	c, other := r.open(t, "2025-06-18"), r.open(t, "2025-06-18")
	asking := c.call("1", "ask", "{}", "")
	expectIn(t, asking.next(), "elicitation/create")
	expect(t, c.send(http.MethodPost, result(`"question"`, `{"action":"accept"}`)).status, http.StatusAccepted)
	expect(t, asking.next(), result("1", `{"action":"accept"}`))

	// The first comes before the stream is open.
	c.call("2", "change", "{}", "")
	events, othersEvents := c.send(http.MethodGet, ""), other.send(http.MethodGet, "")
	c.call("3", "change", "{}", "")
	expect(t, strings.Count(events.next()+events.next(), "list_changed"), 2)

	expect(t, other.send(http.MethodDelete, "").status, http.StatusOK)
	expect(t, othersEvents.next(), "")
	expect(t, other.call("4", "echo", "{}", "").status, http.StatusNotFound)
}

func TestInASessionOnlyANotificationCancels(t *testing.T) {
	c := newRig(t, legacy, configs.Children{}).open(t, "2025-11-25")
	c.hold("7", "{}").body.Close()
	cancelled := c.hold("0", "{}")
	c.send(http.MethodPost, `{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":0}}`)
	expect(t, cancelled.next(), "")
	expect(t, c.state("cancelled"), "[0]")
	// The late replies must not answer a new call with the same id.
	expect(t, c.call("0", "release", `{"new":true}`, "").next(), result("0", `{"new":true}`))
}

func TestWithoutASessionOnlyHangingUpCancels(t *testing.T) {
	r := newRig(t, dualEra, configs.Children{})
	c, other := r.stateless(t), r.stateless(t)
	held := c.hold("1", "{}")
	other.send(http.MethodPost, `{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":1}}`)
	expect(t, other.state("cancelled"), "[]")
	held.body.Close()
	await(t, "the cancellation", func() bool { return other.state("cancelled") == "[1]" })
}

func TestSubscriptionsAndLogsReachOnlyTheirOwner(t *testing.T) {
	r := newRig(t, dualEra, configs.Children{})
	c, other := r.stateless(t), r.stateless(t)
	listening := c.request(`"mine"`, methodListen, "", "")
	expectIn(t, listening.next(), "acknowledged", `subscriptionId":"mine"`)
	expect(t, other.call("1", "change", "{}", "").next(), result("1", "{}"))
	expectIn(t, listening.next(), "list_changed", `subscriptionId":"mine"`)

	const wantsLogs = `"` + wire.MetaLogLevel + `":"info",`
	expectIn(t, other.call("2", "log", "{}", wantsLogs).next(), methodLog)
	// With two calls under way, a log could be either's.
	held := c.call("3", "hold", "{}", wantsLogs+withProgress)
	held.next()
	expect(t, other.call("4", "log", "{}", wantsLogs).next(), result("4", "{}"))
	other.call("5", "release", "{}", "")
	expect(t, held.next(), result("3", "{}"))
}

func TestBatchesBelongToTheirRevision(t *testing.T) {
	const batch = `[{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"arguments":1}},{"jsonrpc":"2.0","method":"note"},` +
		`{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"arguments":2}}]`
	r := newRig(t, legacy, configs.Children{})
	expect(t, r.open(t, "2025-03-26").send(http.MethodPost, batch).next(), "["+result("1", "1")+","+result("2", "2")+"]")
	expect(t, r.open(t, "2025-06-18").send(http.MethodPost, batch).status, http.StatusBadRequest)
}

func TestRefusalsAreThoseOfAnHTTPServer(t *testing.T) {
	c := newRig(t, dualEra, configs.Children{}).stateless(t)
	c.request("1", "tools/list", "", "")
	post := func(body string, headers ...string) reply { return c.send(http.MethodPost, body, headers...) }
	future := `{"jsonrpc":"2.0","id":1,"method":"ping","params":{"_meta":{` + strings.Replace(statelessMeta, "2026", "2099", 1) + `}}}`
	for name, each := range map[string]struct {
		got    reply
		status int
		says   string
	}{
		"broken JSON":     {post(`{"jsonrpc"`), 400, "-32700"},
		"no message":      {post(`[]`), 400, "-32600"},
		"null id":         {post(`{"jsonrpc":"2.0","id":null,"method":"ping"}`), 400, "-32600"},
		"two ids":         {post(`{"jsonrpc":"2.0","id":1,"ID":2,"method":"ping"}`), 400, "wrong case"},
		"two tokens":      {c.call("1", "echo", "{}", withProgress+withProgress), 400, "repeated"},
		"no session":      {post(`{"jsonrpc":"2.0","id":1,"method":"ping"}`), 400, "send initialize first"},
		"unknown session": {post(`{"jsonrpc":"2.0","id":1,"method":"ping"}`, header.Session, "x"), 404, "Session not found"},
		"form":            {post(`{}`, "Content-Type", "text/plain"), 415, header.JSON},
		"GET":             {c.send(http.MethodGet, ""), 405, "-32600"},
		"unknown method":  {c.request("1", "nonsense", "", ""), 404, "-32601"},
		"unknown version": {post(future, header.Version, "2099-07-28", "Mcp-Method", "ping"), 400, `"supported":["2026-07-28"]`},
		"other name":      {c.call("1", "echo", "{}", "", "Mcp-Name", "die"), 400, "-32020"},
		"missing mirror":  {c.call("1", "echo", `{"zone":"Köln"}`, ""), 400, "Mcp-Param-Zone"},
		"encoded mirror":  {c.call("1", "echo", `{"zone":"Köln"}`, "", "Mcp-Param-Zone", "=?base64?S8O2bG4=?="), 200, "Köln"},
	} {
		if body := each.got.next(); each.got.status != each.status || !strings.Contains(body, each.says) {
			t.Errorf("%s: got %d %s, want %d with %s", name, each.got.status, body, each.status, each.says)
		}
	}
}

func FuzzAnAcceptedPostBecomesOneValidLine(f *testing.F) {
	f.Add("{\"jsonrpc\":\"2.0\",\r\n\"id\":\"a\",\"method\":\"ping\"}")
	f.Add(`[{"jsonrpc":"2.0","id":1,"result":{}},{"jsonrpc":"2.0","method":"x","params":{"_meta":{"progressToken":1}}}]`)
	f.Fuzz(func(t *testing.T, body string) {
		request, _ := http.NewRequest(http.MethodPost, "/", strings.NewReader(body))
		sent, err := readPost(request, 1<<20)
		if err != nil {
			return
		}
		for _, message := range sent.messages {
			if !message.IsRequest() {
				continue
			}
			line := splice(message.Root, edit{message.ID, []byte("77")})
			root, err := wire.Parse(line)
			if id, _ := root.Get("id").Int(); err != nil || id != 77 || strings.ContainsAny(string(line), "\r\n") {
				t.Errorf("%q became %q", body, line)
			}
		}
	})
}
