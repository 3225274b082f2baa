package usage

import (
	"fmt"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/mcpvigil/mcpvigil/internal/base/private"
	"github.com/mcpvigil/mcpvigil/internal/store/database"
	"github.com/mcpvigil/mcpvigil/record"
	"github.com/mcpvigil/mcpvigil/storage"
)

func openStore(t testing.TB) (*storage.Store, *database.DB) {
	store, err := storage.Open(storage.Options{Dir: t.TempDir()})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { store.Close() })
	return store, private.Get(store)
}

// script is traffic in which each exchange has a new request id, and comes a second after the last.
type script struct {
	now       time.Time
	exchanges []*record.Exchange
}

func (s *script) add(user, method, tool, params, result string) *record.Exchange {
	s.now = s.now.Add(time.Second)
	id := 95 + len(s.exchanges)
	response := fmt.Appendf(nil, `{"jsonrpc":"2.0","id":%d,"result":%s}`, id, result)
	if user == "node" {
		response = fmt.Appendf(nil, `{"result":%s,"jsonrpc":"2.0","id":%d}`, result, id)
	}
	ex := &record.Exchange{
		Time: s.now, Duration: time.Millisecond, Target: "shop", Identity: user, Method: method, Name: tool, Outcome: record.OutcomeOK,
		Request:  &record.Message{Raw: fmt.Appendf(nil, `{"id":%d,"params":{%s,"_meta":{"progressToken":%[1]d}}}`, id, params)},
		Response: &record.Message{Raw: response, Size: len(response)},
	}
	s.exchanges = append(s.exchanges, ex)
	return ex
}

func (s *script) call(user, tool, arguments, result string) *record.Exchange {
	return s.add(user, "tools/call", tool, `"arguments":`+arguments, result)
}

func (s *script) measure(t *testing.T) Usage {
	store, db := openStore(t)
	if _, err := store.Append(record.Batch{Writer: "w", Sequence: 1, Exchanges: s.exchanges}); err != nil {
		t.Fatal(err)
	}
	u, err := Measure(t.Context(), db, Query{Since: s.exchanges[0].Time, Until: s.now.Add(time.Second), Targets: []string{"shop"}})
	if err != nil {
		t.Fatal(err)
	}
	return u
}

func TestALoopNeedsTheToolTheArgumentsAndTheResultToRepeat(t *testing.T) {
	s := script{now: time.Now().Add(-24 * time.Hour)}
	for i := range 6 {
		s.call("ann", "stuck", `{"a":1}`, `{"id":100}`)
		s.call("node", "ping", `{}`, `{}`)
		s.call("node", "pong", `{}`, `{}`)
		s.call("poller", "status", `{"job":1}`, fmt.Sprintf(`{"done":%d}`, i))
		s.call("pager", "list", fmt.Sprintf(`{"page":%d}`, i), `{}`)
		s.call(fmt.Sprint("user", i), "home", `{}`, `{}`)
	}
	for range 6 {
		s.now = s.now.Add(time.Hour)
		s.call("cron", "check", `{}`, `{}`)
	}
	loops := map[string]int64{}
	for _, loop := range s.measure(t).Loops {
		loops[loop.Caller+" "+loop.Tool] = loop.Count
	}
	if diff := cmp.Diff(map[string]int64{"ann stuck": 6, "node ping": 6, "node pong": 6}, loops); diff != "" {
		t.Error(diff)
	}
}

func TestUnusedToolsAndWrongArgumentsComeFromTheLatestListing(t *testing.T) {
	const unused = `{"name":"refund","description":"Pays an order back."}`
	s := script{now: time.Now().Add(-time.Hour)}
	s.add("ann", "tools/list", "", `"x":1`, `{"tools":[{"name":"retired"}]}`)
	s.add("ann", "tools/list", "", `"x":1`, `{"tools":[{"name":"get","inputSchema":{"required":["sku"],"properties":{"sku":{"type":"string"}}}}],"nextCursor":"2"}`)
	s.add("ann", "tools/list", "", `"cursor":"2"`, `{"tools":[`+unused+`]}`)
	for _, arguments := range []string{`{"sku":1}`, `{"sku":2}`, `{"id":"A1"}`, `{"sku":"B-22"}`, `{"sku":"C-33"}`} {
		s.call("ann", "get", arguments, `{"content":[{"text":"no order B-22"}]}`).Outcome = record.OutcomeToolError
	}
	s.call("bob", "get", `{"sku":"A1"}`, fmt.Sprintf(`{"content":[{"data":"%08000d"}]}`, 0))
	s.call("bob", "get", `{"sku":"A1"}`, `{}`).Origin = record.OriginScan
	u := s.measure(t)

	if want := (Target{"shop", 3, 2, 1, u.Tools[0].DefinitionTokens + 14, 14}); len(u.Tools) != 2 || u.Targets[0] != want || u.Tools[1].DefinitionBytes != int64(len(unused)) {
		t.Errorf("got %+v of %+v", u.Targets, u.Tools)
	}
	if get := u.Tools[0]; get.Calls != 6 || get.Errors != 5 || get.Users != 2 || get.ResultTokens != tokens(get.ResultBytes-8000) {
		t.Errorf("got %+v", get)
	}
	var mistakes []string
	for _, m := range u.Arguments {
		mistakes = append(mistakes, fmt.Sprint(m.Argument, ": ", m.Problem, " ", m.Count))
	}
	want := []string{"sku: expected string, got number 2", "sku: missing 1", "id: not a parameter of the tool 1", "sku: the error quotes its value 1"}
	if diff := cmp.Diff(want, mistakes); diff != "" {
		t.Error(diff)
	}
	var plotted int64
	for _, point := range u.Series {
		plotted += point.Calls
	}
	if plotted != u.Calls {
		t.Errorf("%d of %d calls are plotted", plotted, u.Calls)
	}
}
