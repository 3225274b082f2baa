package screen

import (
	"bytes"
	"encoding/json"
	"errors"
	"strings"
	"testing"

	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
	"github.com/mcpvigil/mcpvigil/proxy/internal/pairing"
	"github.com/mcpvigil/mcpvigil/record"
)

// noEvil refuses the tool "evil", and withholds a result that has tools.
type noEvil struct{}

func (noEvil) Admit(method, name string) error {
	if method == "tools/call" && name == "evil" {
		return errors.New("no")
	}
	return nil
}

func (noEvil) Review(message []byte, _ *record.Exchange) ([]byte, error) {
	if root, _ := wire.Parse(message); root.Get("result").Get("tools").Exists() {
		return nil, errors.New("no")
	}
	return message, nil
}

func (noEvil) Unanswered(wire.Value) *record.Exchange { return nil }

// lenient is a message as encoding/json reads it: in any case, merging duplicates.
type lenient struct {
	Method string
	Params struct{ Name string }
	Result struct{ Tools json.RawMessage }
}

func readLeniently(text []byte) (messages []lenient) {
	for decoder := json.NewDecoder(bytes.NewReader(text)); ; {
		var raw json.RawMessage
		if decoder.Decode(&raw) != nil {
			return messages
		}
		batch := make([]lenient, 1)
		if raw[0] == '[' {
			_ = json.Unmarshal(raw, &batch) // what it did fill in counts
		} else {
			_ = json.Unmarshal(raw, &batch[0])
		}
		messages = append(messages, batch...)
	}
}

// FuzzScreen holds that a lenient peer finds nothing in what passes that the gate would have stopped.
func FuzzScreen(f *testing.F) {
	for _, seed := range []string{
		`{"id":1,"method":"tools/call","params":{"name":"good"}}`, `[{"id":1,"method":"tools/call","params":{"name":"evil"}},{"id":2,"method":"ping"}]`,
		`{"id":1,"method":"tools/call","params":{"name":"good","Name":"evil"}}`, `{"id":"a","method":"tools/call","paramſ":{"name":"evil"}}`,
		`{"id":1,"result":{"tools":[]},"result":{}}`, `{"id":1,"result":{}} {"id":2,"reſult":{"toolS":[]}}`, `{"id":{"result":{"tools":[]}},"result":{"tools":1}}`,
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		frame := pairing.Whole([]byte(text))
		refusal := Client(noEvil{}, frame, nil)
		for _, message := range readLeniently(frame.Raw) {
			if refusal == nil && strings.EqualFold(message.Method, "tools/call") && message.Params.Name == "evil" {
				t.Errorf("the call in %q passes", text)
			}
		}
		if refusal != nil && refusal.Reply != nil {
			if _, err := wire.Parse(refusal.Reply); err != nil {
				t.Errorf("the reply to %q is %q", text, refusal.Reply)
			}
		}
		delivered, _ := Server(noEvil{}, &frame, noEvil{})
		for _, message := range readLeniently(delivered) {
			if message.Result.Tools != nil {
				t.Errorf("the listing in %q passes as %q", text, delivered)
			}
		}
	})
}
