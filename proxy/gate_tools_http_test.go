package proxy_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/mcpvigil/mcpvigil/proxy"
)

// blockingGate is a wordGate that says it only blocks tools.
type blockingGate struct{ wordGate }

func (blockingGate) BlocksTools() bool { return true }

func withBlock(r *rig) { r.options.Gate = func(string) proxy.Gate { return blockingGate{} } }

const listTools = `{"jsonrpc":"2.0","id":1,"method":"tools/list"}`

func TestABlockRefusesItsToolInAnyFormAndNoOther(t *testing.T) {
	long := strings.Repeat("x", 300<<10)
	for name, c := range map[string]struct{ params, charset string }{
		"large, name first": {params: `{"name":"%s","arguments":{"text":"` + long + `"}}`},
		"large, name last":  {params: `{"arguments":{"name":"evil","text":"\"\\` + long + `"},"n\u0061me":"%s"}`},
		"with NaN":          {params: `{"name":"%s","arguments":{"n":NaN}}`},
		"with name twice":   {params: `{"name":"good","name":"%s"}`},
		"with Name":         {params: `{"Name":"%s"}`},
		"named by an array": {params: `{"name":["%s"]}`},
		"in Latin-1":        {params: `{"name":"%s"}`, charset: "; charset=ISO-8859-1"},
	} {
		t.Run(name, func(t *testing.T) {
			var received atomic.Value
			r := newRig(t, func(w http.ResponseWriter, r *http.Request) {
				if body, err := io.ReadAll(r.Body); err == nil {
					received.Store(string(body))
					always(resultOf(1, "ran"))(w, r)
				}
			}, withBlock, smallAnalysis)
			call := `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":` + c.params + `}`
			good := fmt.Sprintf(call, "good")
			same(t, "another tool's reply", r.post(good, "Content-Type", "application/json"+c.charset).text(), resultOf(1, "ran"))
			refused := r.post(fmt.Sprintf(call, `ev\u0069l`), "Content-Type", "application/json"+c.charset)
			if text := refused.text(); refused.status != http.StatusBadRequest && (refused.status != http.StatusForbidden || !strings.Contains(text, "not that one")) {
				t.Errorf("the blocked tool got %d %s", refused.status, text)
			}
			same(t, "the last whole request", received.Load(), any(good))
			same(t, "reachability", r.reachability(), "[true]")
		})
	}
}

func TestABlockRefusesACharsetThatCouldHideItsTool(t *testing.T) {
	r := newRig(t, always(resultOf(1, "ran")), withBlock)
	mentions(t, "the reply", r.post(callOf(1, "+AGU-vil"), "Content-Type", "application/json; charset=utf-7").text(), "not UTF-8")
}

func TestABlockFiltersTheListingsThatItCanReadAndDeliversTheRest(t *testing.T) {
	padding := strings.Repeat(" ", 100<<10)
	for _, c := range [][2]string{
		{resultOf(1, "evil"), resultOf(1, "-")},
		{resultOf(1, "evil"+padding), resultOf(1, "-"+padding)},
		{resultOf(1, padding), resultOf(1, padding)},
		{`{"id":1,"result":{"n":NaN}}`, `{"id":1,"result":{"n":NaN}}`},
	} {
		r := newRig(t, always(c[0]), withBlock, smallAnalysis)
		same(t, "the listing", r.post(listTools).text(), c[1])
		r.one(t, "tools/list")
	}
}

func TestABlockLeavesOtherEventsAsTheyAreUntilEnforcementBegins(t *testing.T) {
	var enforced atomic.Bool
	pieces := make(chan string)
	r := newRig(t, feeding(pieces), smallAnalysis, func(r *rig) {
		r.options.Gate = func(string) proxy.Gate {
			if enforced.Load() {
				return wordGate{}
			}
			return blockingGate{}
		}
	})
	stream, notJSON := r.get(), event(`{"id":1,"result":{"n":NaN}}`)
	for _, piece := range []string{
		": {note}\r\r", event(resultOf(1, strings.Repeat("x", 100<<10))), notJSON, "data: {\"id\":2,\ndata: \"result\":{}}\n\n",
	} {
		go func() { pieces <- piece }()
		stream.expect(piece)
	}
	pieces <- event(resultOf(3, "evil"))
	stream.expect(event(resultOf(3, "-")))
	enforced.Store(true)
	pieces <- notJSON + event(listChanged)
	if next := stream.nextEvent(); strings.Contains(next, "NaN") {
		t.Errorf("under enforcement the agent got %q", next)
	}
}

func TestOneCutCallLeavesItsServerUp(t *testing.T) {
	r := newRig(t, func(w http.ResponseWriter, r *http.Request) {
		var call struct{ ID int }
		if _ = json.NewDecoder(r.Body).Decode(&call); call.ID == 2 {
			panic(http.ErrAbortHandler)
		}
		always(resultOf(1, "ran"))(w, r)
	})
	r.post(callOf(1, "t")).text()
	mentions(t, "the reply", r.post(callOf(2, "t")).text(), "gave no valid reply")
	same(t, "reachability", r.reachability(), "[true]")
}
