package record

import (
	"encoding/json"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

func exportedExchanges() []Exchange {
	at := time.Date(2026, 12, 1, 9, 30, 0, 0, time.UTC)
	return []Exchange{{
		ID: 7, Time: at, Duration: 1500 * time.Microsecond, Target: "billing", Replica: "pod-1", Origin: OriginScan,
		Transport: TransportHTTP, Revision: Revision20260728, Session: "session", Identity: "identity",
		From: Server, Method: "tools/call", Name: "refund", Outcome: OutcomeToolError, Error: "error",
		Standing: true, Operation: "operation", Probe: "probe", IDInFlight: true,
		Request:  &Message{Raw: []byte(`{"id":9007199254740993,"id":1.0}`), Time: at, Size: 32, Batched: true},
		Response: &Message{Time: at.Add(time.Millisecond), Size: 9e6, Omitted: OmittedTooLarge, EventID: "7"},
		Parent:   &Parent{Method: "m", ID: "1", ProgressToken: "2", LogLevel: "info", Subscribed: "{}", Position: 3, Answered: true},
		HTTP: &HTTP{
			Method: "POST", Path: "/mcp", Status: 200,
			Request: Headers{{Name: "Mcp-Name", Value: "refund"}}, Response: Headers{{Name: "Content-Type", Value: "text/event-stream"}},
			Stream: &Stream{Events: 2, Primed: true, HadID: true, Retry: true, Ended: true},
		},
	}, {
		Time: at, Origin: OriginLive, From: Client, Request: &Message{Raw: []byte("no JSON"), Size: 7}, Response: &Message{Raw: []byte{0xff}, Size: 1},
	}}
}

func TestEveryMemberOfAFormat1ExportIsRead(t *testing.T) {
	text, err := os.ReadFile("testdata/format1/exchanges.jsonl")
	if err != nil {
		t.Fatal(err)
	}
	var got []Exchange
	for line := range strings.Lines(string(text)) {
		var ex Exchange
		if err := json.Unmarshal([]byte(line), &ex); err != nil {
			t.Fatal(err)
		}
		got = append(got, ex)
	}
	if diff := cmp.Diff(exportedExchanges(), got); diff != "" {
		t.Error(diff)
	}
}
