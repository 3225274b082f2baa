package proxy_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/mcpvigil/mcpvigil/record"
)

var inSession = []string{"Mcp-Session-Id", "s1"}

// inTurn gives each request to the next handler.
func inTurn(handlers ...http.HandlerFunc) http.HandlerFunc {
	queue := make(chan http.HandlerFunc, len(handlers))
	for _, handler := range handlers {
		queue <- handler
	}
	close(queue)
	return func(w http.ResponseWriter, r *http.Request) {
		if handler, more := <-queue; more {
			handler(w, r)
		} else {
			http.Error(w, "one request too many", http.StatusTeapot)
		}
	}
}

func accepting(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusAccepted) }

func streaming(pieces ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		bodyOf(r)
		sendStream(w, pieces...)
	}
}

func TestASessionKeepsItsRevisionUntilTheServerLosesIt(t *testing.T) {
	r := newRig(t, inTurn(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Mcp-Session-Id", "s1")
		sendJSON(w, `{"jsonrpc":"2.0","id":0,"result":{"protocolVersion":"2025-03-26"}}`)
	}, accepting, always(resultOf(1, "x")), http.NotFound, always(resultOf(3, "x"))))
	r.post(`{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":"2025-11-25"}}`).text()
	r.post(`{"jsonrpc":"2.0","method":"notifications/initialized"}`, inSession...).text()
	r.post(callOf(1, "t"), inSession...).text()
	lost := r.post(callOf(2, "t"), inSession...)
	same(t, "the refusal", fmt.Sprint(lost.status, " ", lost.text()), "404 404 page not found\n")
	r.post(callOf(3, "t"), inSession...).text()

	var got []string
	for _, ex := range r.all() {
		got = append(got, fmt.Sprint(ex.Method, " ", ex.Session, " ", ex.Revision, " ", ex.Outcome, " ", ex.HTTP.Status))
	}
	same(t, "the recording", strings.Join(got, "\n"), `initialize s1 2025-03-26 ok 200
notifications/initialized s1 2025-03-26 ok 202
tools/call s1 2025-03-26 ok 200
tools/call s1 2025-03-26 http_error 404
tools/call s1  ok 200`)
}

func TestOverlappingCallsWithOneIDKeepTheirOwnReplies(t *testing.T) {
	for _, session := range []string{"s1", ""} {
		pieces := make(chan string)
		r := newRig(t, inTurn(feeding(pieces), always(resultOf(1, "second"))))
		first := r.post(callOf(1, "first"), "Mcp-Session-Id", session)
		r.post(callOf(1, "second"), "Mcp-Session-Id", session).text()
		pieces <- event(resultOf(1, "first"))
		first.nextEvent()
		for _, ex := range r.seen(t, "tools/call", 2) {
			same(t, "the response", string(ex.Response.Raw), resultOf(1, ex.Name))
			same(t, "the reuse by "+ex.Name, ex.IDInFlight, ex.Name == "second" && session != "")
		}
	}
}

func TestAServersRequestAndProgressBelongToTheCall(t *testing.T) {
	const answer = `{"jsonrpc":"2.0","id":1,"result":{"action":"decline"}}`
	pieces := make(chan string, 3)
	r := newRig(t, inTurn(feeding(pieces), accepting))
	call := r.post(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"t","_meta":{"progressToken":0}}}`, inSession...)
	pieces <- event(`{"jsonrpc":"2.0","method":"notifications/progress","params":{"progressToken":0,"progress":1}}`)
	pieces <- event(`{"jsonrpc":"2.0","id":1,"method":"elicitation/create","params":{}}`)
	call.nextEvent()
	call.nextEvent()
	r.post(answer, inSession...).text()
	pieces <- event(resultOf(1, "x"))
	call.nextEvent()

	same(t, "the parent of progress", *r.one(t, "notifications/progress").Parent, record.Parent{Method: "tools/call", ID: "1", ProgressToken: "0"})
	asked := r.one(t, "elicitation/create")
	same(t, "who asked", asked.From, record.Server)
	same(t, "the answer", string(asked.Response.Raw), answer)
	same(t, "its position", asked.Parent.Position, 1)
	same(t, "the call's response", string(r.one(t, "tools/call").Response.Raw), resultOf(1, "x"))
	same(t, "exchanges", len(r.all()), 3)
}

func TestCancellingRequestZeroEndsItAndALateResponseIsNoStray(t *testing.T) {
	pieces := make(chan string)
	r := newRig(t, inTurn(feeding(pieces), accepting))
	call := r.post(callOf(0, "t"), inSession...)
	r.post(`{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":0}}`, inSession...).text()
	same(t, "outcome", r.one(t, "tools/call").Outcome, record.OutcomeCancelled)
	same(t, "the parent", r.one(t, "notifications/cancelled").Parent.ID, "0")
	pieces <- event(resultOf(0, "late"))
	call.nextEvent()
	same(t, "the late response", r.one(t, "").Outcome, record.OutcomeCancelled)
}

func TestAResumedStreamAnswersTheCallAndReplaysAreNotRecordedTwice(t *testing.T) {
	for _, session := range []string{"s1", ""} {
		note, result := "id: e2\n"+event(listChanged), "id: e3\n"+event(resultOf(1, "x"))
		replayed := map[string]string{"s1": note}[session] // only a session can tell a replay
		r := newRig(t, inTurn(streaming("id: e1\nretry: 10\ndata:\n\n", note), streaming(replayed, result)))
		r.post(callOf(1, "t"), "Mcp-Session-Id", session).text()
		same(t, "the resumed stream", r.get("Mcp-Session-Id", session, "Last-Event-ID", "e2").text(), replayed+result)
		ex := r.one(t, "tools/call")
		same(t, "outcome", ex.Outcome, record.OutcomeOK)
		same(t, "the event id", ex.Response.EventID, "e3")
		same(t, "the first stream", *ex.HTTP.Stream, record.Stream{Events: 2, Primed: true, HadID: true, Retry: true, Ended: true})
		r.one(t, "notifications/tools/list_changed")
		same(t, "the GET is standing", r.one(t, "").Standing, true)
	}
}

func TestACallWhoseStreamIsNeverResumedIsGivenUp(t *testing.T) {
	r := newRig(t, streaming("id: e1\ndata:\n\n"))
	r.post(callOf(1, "t"), inSession...).text()
	same(t, "exchanges before the window ends", len(r.all()), 0)
	r.proxy.Maintain(time.Now().Add(time.Hour))
	ex := r.one(t, "tools/call")
	same(t, "outcome", ex.Outcome, record.OutcomeTransportError)
}

func TestRoundsAndTaskCallsAreOneOperation(t *testing.T) {
	modern := func(id int, method, params string) string {
		return fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"method":%q,"params":{%s,%s}}`, id, method, params, modernMeta)
	}
	for name, steps := range map[string][][2]string{
		"rounds with state": {
			{modern(1, "tools/call", `"name":"ship"`), `{"resultType":"input_required","requestState":"a"}`},
			{modern(2, "tools/call", `"name":"ship","requestState":"a"`), `{"resultType":"input_required","requestState":"b"}`},
			{modern(3, "tools/call", `"name":"ship","requestState":"b"`), `{"resultType":"complete"}`},
		},
		"rounds without state, then a task": {
			{modern(1, "tools/call", `"name":"ship","arguments":{"n":1}`), `{"resultType":"input_required","inputRequests":{}}`},
			{modern(2, "tools/call", `"name":"ship","arguments":{"n":1},"inputResponses":{}`), `{"resultType":"task","taskId":"k"}`},
			{modern(3, "tasks/get", `"taskId":"k"`), `{"resultType":"complete","taskId":"k","status":"completed"}`},
		},
		"a task of 2025-11-25": {
			{`{"id":1,"method":"tools/call","params":{"name":"ship","task":{}}}`, `{"task":{"taskId":"k"}}`},
			{`{"id":2,"method":"tasks/result","params":{"taskId":"k"}}`, `{"content":[]}`},
		},
	} {
		t.Run(name, func(t *testing.T) {
			var handlers []http.HandlerFunc
			for i, step := range steps {
				handlers = append(handlers, always(fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"result":%s}`, i+1, step[1])))
			}
			r := newRig(t, inTurn(append(handlers, always(resultOf(9, "x")))...))
			for i, step := range steps {
				r.post(step[0]).text()
				ex := r.all()[i]
				same(t, "an interim round", ex.Outcome == record.OutcomeInputRequired, strings.Contains(step[1], "input_required"))
				same(t, "in the operation", ex.Operation != "" && ex.Operation == r.all()[0].Operation, true)
				same(t, "standing", ex.Standing, ex.Method == "tasks/result")
			}
			r.post(modern(9, "tools/call", `"name":"ship"`)).text()
			same(t, "the operation of a fresh call", r.all()[len(steps)].Operation, "")
		})
	}
}

func TestASubscriptionIsStandingAndEndsWellWhenTheClientLeaves(t *testing.T) {
	pieces := make(chan string, 1)
	r := newRig(t, feeding(pieces))
	stream := r.post(`{"jsonrpc":"2.0","id":7,"method":"subscriptions/listen","params":{"notifications":{"toolsListChanged":true},` + modernMeta + `}}`)
	pieces <- event(`{"jsonrpc":"2.0","method":"notifications/tools/list_changed","params":{"_meta":{"io.modelcontextprotocol/subscriptionId":7}}}`)
	stream.nextEvent()
	note := r.one(t, "notifications/tools/list_changed")
	same(t, "the filter", note.Parent.Subscribed, `{"toolsListChanged":true}`)
	same(t, "revision", note.Revision, "2026-07-28")
	stream.close()
	listen := r.one(t, "subscriptions/listen")
	same(t, "the end", fmt.Sprint(listen.Outcome, " ", listen.Standing), "ok true")
}

func TestTheMembersOfABatchArePairedInAnyOrder(t *testing.T) {
	batch := "[" + callOf(1, "a") + `, {"jsonrpc":"2.0","method":"notifications/roots/list_changed"},` + callOf(`"1"`, "b") + "]"
	for _, handler := range []http.HandlerFunc{
		always("[" + resultOf(`"1"`, "b") + "," + resultOf(1, "a") + "]"),
		streaming(event(resultOf(`"1"`, "b")), event("["+resultOf(1, "a")+"]")),
	} {
		r := newRig(t, handler)
		r.post(batch, inSession...).text()
		for _, ex := range r.seen(t, "tools/call", 2) {
			mentions(t, "the response to "+ex.Name, string(ex.Response.Raw), `"text":"`+ex.Name+`"`)
			same(t, "batched", ex.Request.Batched, true)
		}
		r.one(t, "notifications/roots/list_changed")
	}
}

func TestDecliningTheOptionalGETIsNoFailure(t *testing.T) {
	r := newRig(t, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusMethodNotAllowed) })
	same(t, "status", r.get(inSession...).status, http.StatusMethodNotAllowed)
	same(t, "outcome", r.one(t, "").Outcome, record.OutcomeOK)
}
