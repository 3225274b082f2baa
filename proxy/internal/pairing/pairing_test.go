package pairing

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mcpvigil/mcpvigil/internal/mcp/caller"
	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
	"github.com/mcpvigil/mcpvigil/record"
)

func watchedTable() (*Table, *[]*record.Exchange) {
	var seen []*record.Exchange
	return NewTable("shop", func(ex *record.Exchange) { seen = append(seen, ex) }), &seen
}

func ping(id int) Frame { return Whole(fmt.Appendf(nil, `{"id":%d,"method":"ping"}`, id)) }

func TestSessionsAreCappedAndExpire(t *testing.T) {
	table, seen := watchedTable()
	for i := range 10_000 {
		table.Session(fmt.Sprint(i)).Observe(record.Server, ping(1))
	}
	if table.sessions.Len() != maxSessions || len(*seen) != 10_000-maxSessions {
		t.Errorf("%d sessions are kept and %d calls were given up", table.sessions.Len(), len(*seen))
	}
	table.Sweep(time.Now().Add(sessionIdle))
	if table.sessions.Len() != 0 || len(*seen) != 10_000 || table.held.Held() != 0 {
		t.Errorf("after a day %d sessions and %d bytes are kept, and %d calls were given up", table.sessions.Len(), table.held.Held(), len(*seen))
	}
}

func TestALongSessionIDIsKeptAsADigest(t *testing.T) {
	table, _ := watchedTable()
	id := strings.Repeat("s", 100<<10)
	if c := table.Session(id); len(c.session) > maxKeptName || c != table.Session(id) || c == table.Session(id+"2") {
		t.Errorf("the session is kept under %d bytes, or confused with another", len(c.session))
	}
	if table.Forget(id); table.sessions.Len() != 1 {
		t.Error("the session was not forgotten")
	}
}

func TestTheOldestUnansweredCallMakesRoom(t *testing.T) {
	table, seen := watchedTable()
	c := table.Open(record.TransportStdio, "s")
	for id := range maxPending + 1 {
		c.Observe(record.Client, ping(id))
	}
	c.Observe(record.Server, Whole([]byte(`{"id":0,"result":{}}`)))
	if len(*seen) != 2 || (*seen)[0].Error != tooManyPending.Reason || (*seen)[1].Outcome != record.OutcomeCancelled {
		t.Errorf("want the first call given up and its response excused, got %+v", *seen)
	}
}

func TestLargeFramesFallBackToOutlinesWhileMemoryIsShort(t *testing.T) {
	table, _ := watchedTable()
	const full = 1 << 30
	table.Frames.Add(full)
	defer table.Frames.Release(full)
	collector := table.Collector(8 << 20)
	fmt.Fprintf(&collector, `{"result":"%s","id":7}`, strings.Repeat("x", 2*unbudgeted))
	if frame := collector.Take(); frame.Omitted != record.OmittedShed || string(frame.outline) != `{"result":"","id":7}` || table.Frames.Held() != full {
		t.Errorf("omitted %q, outline %q, held %d", frame.Omitted, frame.outline, table.Frames.Held())
	}
}

func FuzzOutline(f *testing.F) {
	f.Add(`{"result":{"content":[{"text":"PAD"},"PAD"]},"id":"a\"}"}`, uint8(0))
	f.Add(`[{"id":1,"params":{"a":[[LIST]],"b":{"c":[LIST]}}},{"id":2,"PAD":[LIST]}]`, uint8(200))
	f.Fuzz(func(t *testing.T, text string, size uint8) {
		long := strings.NewReplacer("PAD", strings.Repeat(`\\`, maxOutlineString), "LIST", strings.Repeat("1,", 40<<10)+"1").Replace(text[:min(len(text), 200)])
		var o outliner
		for chunk := range slices.Chunk([]byte(long), 1+int(size)) {
			o.write(chunk)
		}
		whole, err := wire.Parse([]byte(long))
		if err != nil || len(o.out) > maxOutline {
			return
		}
		id := whole.Get("id")
		outline, err := wire.Parse(o.out)
		if err != nil || (len(id.Raw()) < 100 && id.Kind() != wire.Array && id.Kind() != wire.Object && wire.IDKey(outline.Get("id")) != wire.IDKey(id)) {
			t.Errorf("the outline of %q is %.200q: %v", text, o.out, err)
		}
	})
}

// FuzzPairing plays any script of HTTP steps, one a line. No request may be
// lost or recorded twice, and no memory may stay reserved.
func FuzzPairing(f *testing.F) {
	for _, script := range []string{
		"P{\"id\":1,\"method\":\"initialize\"}\nJ\nS\nE{\"id\":1,\"result\":{}}\nZ",
		"s\nP{\"id\":0,\"method\":\"a\"}\nS\nI\nE{\"id\":0,\"method\":\"b\"}\nX\nP{\"id\":0,\"result\":{}}\nZ\nG\nS\nE{\"id\":\"0\",\"error\":{}}",
		"P[{\"id\":1,\"method\":\"a\"},{\"id\":1,\"method\":\"b\"},7]\nB{\"id\":null,\"error\":{\"code\":1}}\nZ",
		"l\nP{\"id\":1,\"method\":\"a\",\"params\":{\"_meta\":{\"progressToken\":1}}}\nP{\"method\":\"notifications/cancelled\",\"params\":{\"requestId\":1}}\nn\nT\nZ",
	} {
		f.Add(script)
	}
	f.Fuzz(func(t *testing.T, script string) {
		table, seen := watchedTable()
		p := player{table: table, conversation: table.Session(""), legacy: table.Open(record.TransportSSE, "sse")}
		for line := range strings.Lines(script) {
			p.play(line[0], []byte(line[1:]))
		}
		for _, open := range p.open {
			open.End(Ending{})
		}
		p.legacy.Close(record.OutcomeCancelled, "")
		table.Close()
		recorded := 0
		for i, ex := range *seen {
			if ex.Outcome == "" || slices.Contains((*seen)[:i], ex) {
				t.Fatalf("recorded twice or without an outcome: %+v", ex)
			}
			if ex.From == record.Client && ex.Request != nil {
				recorded += requestsIn(ex.Request.Raw, ex.Request.Batched)
			}
		}
		if recorded != p.requests || table.held.Held() != 0 {
			t.Errorf("%d of %d requests were recorded, and %d bytes are held", recorded, p.requests, table.held.Held())
		}
	})
}

func requestsIn(raw json.RawMessage, isMember bool) (count int) {
	root, _ := wire.Parse(raw)
	if message := wire.Open(root); message.IsRequest() {
		return 1
	}
	for member := range root.Items() {
		if !isMember && root.Len() <= maxBatch {
			count += requestsIn(member.Raw(), true)
		}
	}
	return count
}

// player keeps to the order in which a relay uses an HTTPExchange.
type player struct {
	table                *Table
	conversation, legacy *Conversation
	open                 []*HTTPExchange // the last is in hand
	requests             int
}

func (p *player) play(step byte, text []byte) {
	switch step {
	case 's':
		p.conversation = p.table.Session("s")
	case 'l':
		p.conversation = p.legacy
	case 'F':
		p.table.Forget("s")
	case 'T':
		p.table.Sweep(time.Now().Add(2 * answerWindow))
	case 'P':
		p.open = append(p.open, p.conversation.BeginHTTP(record.HTTP{Method: http.MethodPost}, caller.Claims{}))
		p.open[len(p.open)-1].Send(Whole(text))
		p.requests += requestsIn(text, false)
	case 'G':
		p.open = append(p.open, p.conversation.BeginHTTP(record.HTTP{Method: http.MethodGet, Request: record.Headers{{Name: "Last-Event-ID", Value: "e"}}}, caller.Claims{}))
	default:
		if len(p.open) > 0 {
			p.reply(p.open[len(p.open)-1], step, text)
		}
	}
}

func (p *player) reply(k *HTTPExchange, step byte, text []byte) {
	replied, streams := k.facts.Status != 0, k.stream != nil
	switch {
	case step == 'n':
		p.open = append([]*HTTPExchange{k}, p.open[:len(p.open)-1]...)
	case step == 'J' && !replied && k.current.Load() == p.table.sessionless:
		k.Join(p.table.Session("s"))
	case step == 'S' && !replied:
		k.Replied(http.StatusOK, nil, true)
	case step == 'B' && !replied:
		k.Replied(http.StatusOK, nil, false)
		k.Body(Whole(text))
	case step == 'E' && streams:
		k.Event(Whole(text), false)
	case step == 'I' && streams:
		k.Event(Frame{Message: record.Message{EventID: "e"}}, false)
	case step == 'X' || step == 'Z':
		k.End(map[byte]Ending{'X': {Outcome: record.OutcomeCancelled}}[step])
		p.open = p.open[:len(p.open)-1]
	}
}
