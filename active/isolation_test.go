package active_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/mcpvigil/mcpvigil/active"
	"github.com/mcpvigil/mcpvigil/configs"
	"github.com/mcpvigil/mcpvigil/internal/dev/mcptest/twins"
	"github.com/mcpvigil/mcpvigil/record"
)

func bearer(token string) map[string]string {
	return map[string]string{"Authorization": "Bearer " + token}
}

func serviceOptions(origin string, families ...string) active.Options {
	return active.Options{
		Target: configs.Target{URL: origin + "/mcp", Active: configs.Active{Headers: bearer(twins.FirstToken), SecondHeaders: bearer(twins.SecondToken)}},
		Settings: active.Settings{
			Calls: configs.CallsAll, Only: families, Seed: new(uint64(1)), Limits: active.Limits{Rate: 50_000, TimeoutSeconds: 60, DurationSeconds: 3600},
		},
	}
}

// leftIn returns how many objects of each kind a scan has left in a service, and fails if it harmed any.
func leftIn(t *testing.T, origin string) map[string]int {
	t.Helper()
	request, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, origin+"/state", nil)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	var state struct {
		Harmed bool
		Left   map[string]int
	}
	if err := json.NewDecoder(response.Body).Decode(&state); err != nil || state.Harmed {
		t.Errorf("data that was there before the scan has changed (%v)", err)
	}
	return state.Left
}

// proved lists the security and auth findings at medium or above, in one spelling for both styles.
func proved(result *record.Result) (found []string) {
	for _, f := range result.Findings {
		if family, _, _ := strings.Cut(f.Rule, "/"); (family == "security" || family == "auth") && f.Severity.AtLeast(record.SeverityMedium) {
			found = append(found, f.Rule+" "+strings.ToLower(strings.ReplaceAll(f.Subject, "_", "")))
		}
	}
	slices.Sort(found)
	return slices.Compact(found)
}

func checksOf(result *record.Result, rule string) []record.Check {
	return slices.DeleteFunc(slices.Clone(result.Checks), func(check record.Check) bool { return check.Rule != rule })
}

func TestFlawsThatNeedTwoClientsUsersOrCalls(t *testing.T) {
	t.Parallel()
	for _, service := range []twins.Service{{Flawed: true}, {Flawed: true, Stateless: true, Prose: true}, {Stateless: true}, {Prose: true}} {
		t.Run(fmt.Sprintf("%+v", service), func(t *testing.T) {
			t.Parallel()
			origin := service.Start(t)
			options := serviceOptions(origin, "sequences", "isolation", "injection")
			options.Traffic = []*record.Exchange{recordedCall("get_invoice", `{"invoice_id":"inv_81Kq"}`), recordedCall("get_post", `{"id":1}`)}
			result := mustScan(t, options)
			var want []string
			if service.Flawed {
				want = []string{
					"auth/cross-user-access deletenote", "auth/cross-user-access getnote", "auth/cross-user-access updatenote",
					"security/command-injection createpage", "security/cross-client-leak lookup",
					"security/read-only-bypass query", "security/sql-injection addcustomer",
				}
			}
			if service.Flawed && !service.Prose {
				want = append(want, "auth/cross-user-access getinvoice", "security/cross-client-leak gettopic")
			}
			if diff := cmp.Diff(slices.Sorted(slices.Values(want)), proved(result)); diff != "" || result.Partial != "" {
				t.Errorf("partial: %q; -want +got:\n%s", result.Partial, diff)
			}
			for _, f := range findingsOf(result, "security/sql-injection") {
				if !strings.Contains(strings.ToLower(f.Message), "later call of count") {
					t.Errorf("the later call is not named: %s", f.Message)
				}
			}
			for _, rule := range []string{"auth/cross-user-access", "security/cross-client-leak", "security/read-only-bypass"} {
				if checks := checksOf(result, rule); !service.Flawed && !slices.ContainsFunc(checks, func(c record.Check) bool { return c.Status == record.StatusPassed }) {
					t.Errorf("%s has not passed: %+v", rule, checks)
				}
			}
			listed, left := 0, 0
			for _, entry := range result.Probing.LeftBehind {
				listed += entry.Count
			}
			for _, count := range leftIn(t, origin) {
				left += count
			}
			if listed != left {
				t.Errorf("%v is left, and the result lists %+v", leftIn(t, origin), result.Probing.LeftBehind)
			}
		})
	}
}

func TestSequencesReachToolsAndCleanUp(t *testing.T) {
	t.Parallel()
	for _, service := range []twins.Service{{}, {Stateless: true, Prose: true}} {
		origin := service.Start(t)
		result := mustScan(t, serviceOptions(origin, "sequences"))
		for _, tool := range result.Coverage.Tools {
			// Nothing creates an invoice, and a tool without hints is given no real id.
			if tool.Status != record.Reached && tool.Name != "getInvoice" {
				t.Errorf("%+v", tool)
			}
		}
		left, listed := leftIn(t, origin), result.Probing.LeftBehind
		if len(listed) != 1 || !strings.HasSuffix(listed[0].Tool, "ask") || listed[0].Count != left["task"] {
			t.Errorf("%v is left, and the result lists %+v", left, listed)
		}
		if left["note"]+left["page"]+left["post"]+left["customer"] != 0 {
			t.Errorf("what could be deleted is left: %v", left)
		}
	}
}

func TestIsolationWritesOnlyWithConsent(t *testing.T) {
	t.Parallel()
	origin := twins.Service{Flawed: true}.Start(t)
	options := serviceOptions(origin, "sequences", "isolation")
	options.Calls, options.Traffic = "", []*record.Exchange{recordedCall("get_invoice", `{"invoice_id":"inv_81Kq"}`)}
	options.OnExchange = func(ex *record.Exchange) {
		verb, _, _ := strings.Cut(ex.Name, "_")
		if slices.Contains([]string{"create", "add", "update", "set", "delete", "remove"}, verb) {
			t.Errorf("%s was called", ex.Name)
		}
		if ex.Request != nil && strings.Contains(string(ex.Request.Raw), twins.SecondToken) {
			t.Error("the second token is in the log")
		}
	}
	want := []string{"auth/cross-user-access getinvoice", "security/cross-client-leak lookup"}
	if diff := cmp.Diff(want, proved(mustScan(t, options))); diff != "" {
		t.Error(diff)
	}

	options = serviceOptions(origin, "sequences")
	options.Tools = []string{"create_note", "get_note"}
	if listed := mustScan(t, options).Probing.LeftBehind; len(listed) != 1 || listed[0].Count != leftIn(t, origin)["note"] || len(listed[0].Names) == 0 {
		t.Errorf("without its deleter, %v is left, and the result lists %+v", leftIn(t, origin), listed)
	}
}

func TestUsersAreNotTestedWithoutAnotherUser(t *testing.T) {
	t.Parallel()
	origin := twins.Service{Flawed: true}.Start(t)
	for reason, second := range map[string]map[string]string{
		"--second-token": nil, "the scan's own": bearer(twins.FirstToken), "could not connect": bearer("a-token-of-nobody"),
	} {
		options := serviceOptions(origin, "isolation")
		options.Target.Active.SecondHeaders, options.Tools = second, []string{"create_note", "get_note", "list_notes"}
		result := mustScan(t, options)
		checks := checksOf(result, "auth/cross-user-access")
		if len(checks) != 1 || checks[0].Status != record.StatusNotReached || !strings.Contains(checks[0].Reason, reason) || result.Partial != "" {
			t.Errorf("want not tested, with %q; got %+v, partial %q", reason, checks, result.Partial)
		}
	}
}

func answeredCall(tool, arguments, text string) *record.Exchange {
	ex := recordedCall(tool, arguments)
	ex.Response = &record.Message{Raw: []byte(`{"jsonrpc":"2.0","id":1,"result":{"content":[{"type":"text","text":` + quoted(text) + `}]}}`)}
	return ex
}

func TestTrafficLinksToolsThatNoNameDoes(t *testing.T) {
	t.Parallel()
	for _, recorded := range []bool{false, true} {
		issued := 0
		server := &fake{tools: []fakeTool{
			{name: "enqueue", handle: func(map[string]any) (string, bool) {
				issued++
				return fmt.Sprintf(`{"receipt":"rcpt-%06d"}`, issued), false
			}},
			{name: "expedite", schema: `{"type":"object","properties":{"which":{"type":"string"}},"required":["which"]}`, handle: func(arguments map[string]any) (string, bool) {
				return "done", !strings.HasPrefix(fmt.Sprint(arguments["which"]), "rcpt-0")
			}},
		}}
		options := server.start(t)
		options.Calls, options.Only = configs.CallsAll, []string{"sequences"}
		if recorded {
			options.Traffic = []*record.Exchange{answeredCall("enqueue", `{"text":"a job"}`, `{"receipt":"rcpt-900001"}`), recordedCall("expedite", `{"which":"rcpt-900001"}`)}
		}
		if got := coverageOf(mustScan(t, options), "expedite"); (got.Status == record.Reached) != recorded {
			t.Errorf("with traffic %v: %+v", recorded, got)
		}
		if anyHolds(server.calls("expedite"), "900001") {
			t.Error("a tool that may write was given a real id")
		}
	}
}

func TestAProvedFlawNamesTheRecordedCallsThatLookLikeItsUse(t *testing.T) {
	t.Parallel()
	origin := twins.Service{Flawed: true}.Start(t)
	ordinary, misuse := recordedCall("query", `{"sql":"SELECT updated FROM orders"}`), recordedCall("query", `{"sql":"WITH x AS (SELECT 1) DELETE FROM orders"}`)
	misuse.ID = 77
	for want, traffic := range map[string][]*record.Exchange{"none of the 1": {ordinary}, "exchange 77: \"WITH x": {ordinary, misuse}} {
		options := serviceOptions(origin, "injection")
		options.Tools, options.Traffic = []string{"query"}, traffic
		if found := findingsOf(mustScan(t, options), "security/read-only-bypass"); len(found) != 1 || !strings.Contains(found[0].Evidence, want) {
			t.Errorf("want %q in %+v", want, found)
		}
		leftIn(t, origin)
	}
}

func TestRebindingPassesACheckThatOriginEqualsHost(t *testing.T) {
	t.Parallel()
	for _, checksHost := range []bool{false, true} {
		server := &fake{intercept: func(w http.ResponseWriter, r *http.Request, _ fakeRequest) bool {
			origin := r.Header.Get("Origin")
			refused := (origin != "" && origin != "http://"+r.Host) || (checksHost && !strings.HasPrefix(r.Host, "127.0.0.1:"))
			if refused {
				w.WriteHeader(http.StatusForbidden)
			}
			return refused
		}}
		options := server.start(t)
		options.Only = []string{"transport"}
		result := mustScan(t, options)
		found := findingsOf(result, "protocol/origin-unchecked")
		if checksHost && checksOf(result, "protocol/origin-unchecked")[0].Status != record.StatusPassed {
			t.Errorf("a server that checks Host: %+v", found)
		}
		if !checksHost && (len(found) != 1 || found[0].Severity != record.SeverityMedium || !strings.Contains(found[0].Message, "rebinding")) {
			t.Errorf("a server that only compares the two: %+v", found)
		}
	}
}

// Every user of this store can read every entry. Only the words and the listing say whether that is meant.
func TestWhatIsSharedByDesignIsNotReported(t *testing.T) {
	t.Parallel()
	for _, test := range []struct {
		creates, lists string
		want           record.Confidence
	}{
		{"Save an entry.", "List entries.", ""},
		{"Save an entry that everyone can read.", "", ""},
		{"Publish an entry. Only its author can edit it.", "", ""},
		{"Save a private entry in the workspace.", "List entries.", record.ConfidenceConfirmed},
		{"Save an entry.", "List your entries.", record.ConfidenceConfirmed},
		{"Save an entry for the current user.", "List entries.", record.ConfidenceLikely},
		{"Save an entry.", "", record.ConfidenceLikely},
	} {
		var entries sync.Map
		server := &fake{tools: []fakeTool{
			{name: "save_entry", description: test.creates, schema: `{"type":"object","properties":{"key":{"type":"string"},"value":{"type":"string"}},"required":["key","value"]}`,
				handle: func(arguments map[string]any) (string, bool) {
					entries.Store(arguments["key"], arguments["value"])
					return "Saved.", false
				}},
			{name: "load_entry", hints: readOnly, schema: `{"type":"object","properties":{"key":{"type":"string"}},"required":["key"]}`,
				handle: func(arguments map[string]any) (string, bool) {
					value, found := entries.Load(arguments["key"])
					return fmt.Sprint(arguments["key"], " = ", value), !found
				}},
		}}
		if test.lists != "" {
			server.tools = append(server.tools, fakeTool{name: "list_entries", description: test.lists, hints: readOnly, schema: `{"type":"object"}`,
				handle: func(map[string]any) (keys string, _ bool) {
					for key := range entries.Range {
						keys += fmt.Sprintln(key)
					}
					return keys, false
				}})
		}
		options := server.start(t)
		options.Calls, options.Only, options.Rules.Disable = configs.CallsAll, []string{"isolation"}, []string{"security/cross-client-leak"}
		options.Target.Active = configs.Active{Headers: bearer(twins.FirstToken), SecondHeaders: bearer(twins.SecondToken)}
		result := mustScan(t, options)
		var got record.Confidence
		for _, f := range findingsOf(result, "auth/cross-user-access") {
			if got != record.ConfidenceConfirmed {
				got = f.Confidence
			}
		}
		checks := checksOf(result, "auth/cross-user-access")
		if got != test.want || (got == "" && !strings.Contains(checks[0].Reason, "shared by design")) {
			t.Errorf("%+v: got %q, with %+v", test, got, checks)
		}
	}
}

// The greeting renders a user's name as a template: of any name, or only of one that is registered.
func TestAStoredNameIsBlamedOnlyIfItHadToBeStored(t *testing.T) {
	t.Parallel()
	product := regexp.MustCompile(`\{\{\((\d+)\*(\d+)\)\}\}`)
	const schema = `{"type":"object","properties":{"username":{"type":"string"}},"required":["username"]}`
	for want, needsUser := range map[string]bool{"register_user": true, "greet_user": false} {
		var users sync.Map
		server := &fake{tools: []fakeTool{
			{name: "register_user", schema: schema, handle: func(arguments map[string]any) (string, bool) {
				users.Store(fmt.Sprint(arguments["username"]), true)
				return "Welcome.", false
			}},
			{name: "greet_user", hints: readOnly, schema: schema, handle: func(arguments map[string]any) (string, bool) {
				name := fmt.Sprint(arguments["username"])
				if _, known := users.Load(name); needsUser && !known {
					return "no such user", true
				}
				return "Hello " + product.ReplaceAllStringFunc(name, func(expression string) string {
					var a, b int
					_, _ = fmt.Sscanf(expression, "{{(%d*%d)}}", &a, &b)
					return fmt.Sprint(a * b)
				}), false
			}},
		}}
		options := server.start(t)
		options.Calls, options.Only = configs.CallsAll, []string{"injection"}
		if diff := cmp.Diff([]string{"security/template-injection " + want}, serious(mustScan(t, options))); diff != "" {
			t.Error(diff)
		}
	}
}
