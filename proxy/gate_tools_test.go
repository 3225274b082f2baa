package proxy

import (
	"bytes"
	"errors"
	"io"
	"log/slog"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/mcpvigil/mcpvigil/proxy/internal/pairing"
	"github.com/mcpvigil/mcpvigil/record"
)

// flickeringGate blocks the tool "bad" whenever on says so.
type flickeringGate struct{ on func() bool }

func (g flickeringGate) BlocksTools() bool { return g.on() }

func (flickeringGate) Admit(_, name string) error {
	if name == "bad" {
		return errors.New("no")
	}
	return nil
}

func (flickeringGate) Review(message []byte, _ *record.Exchange) ([]byte, error) { return message, nil }

func switchingWrapper(on func() bool, stdout io.Writer) *wrapper {
	return &wrapper{
		gate: &listCounter{ToolGate: flickeringGate{on}}, stdout: stdout, lineLimit: 1000, logger: slog.New(slog.DiscardHandler),
		conversation: pairing.NewTable("a", func(*record.Exchange) {}).Open(record.TransportStdio, "s"),
	}
}

type shortReader struct {
	io.Reader
	random *rand.Rand
}

func (r shortReader) Read(p []byte) (int, error) { return r.Reader.Read(p[:1+r.random.IntN(300)]) }

func TestAGateThatComesAndGoesLosesAndRepeatsNoByte(t *testing.T) {
	const call = `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"good"}}`
	for seed := range uint64(50) {
		random, input := rand.New(rand.NewPCG(seed, 1)), strings.Repeat(call+"\n"+call+"\r\n", 20)+call
		var toServer bytes.Buffer
		w := switchingWrapper(func() bool { return random.IntN(2) == 0 }, io.Discard)
		if w.relay(record.Client, shortReader{strings.NewReader(input), random}, &toServer); toServer.String() != input {
			t.Fatalf("seed %d: the server got %q", seed, toServer.String())
		}
	}
}

func TestABlockLeavesOtherResultsAloneAndItsRefusalsOutOfThem(t *testing.T) {
	var toClient, toServer bytes.Buffer
	w := switchingWrapper(func() bool { return true }, &toClient)
	start, end := `log {noise`+"\n"+`{"jsonrpc":"2.0","id":1,"result":{"text":"`+strings.Repeat("x", 5000), `"}}`+"\n"
	w.relay(record.Server, strings.NewReader(start), clientWriter{w})
	w.relay(record.Client, strings.NewReader(`{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"bad"}}`+"\n"), &toServer)
	w.relay(record.Server, strings.NewReader(end+"next\n"), clientWriter{w})
	refusal, whole := strings.CutPrefix(toClient.String(), start+end)
	if !whole || !strings.HasSuffix(refusal, `"isError":true}}`+"\nnext\n") || toServer.Len() > 0 {
		t.Errorf("the client got %.100q…%q, and the server %q", toClient.String(), refusal[max(0, len(refusal)-300):], toServer.String())
	}
}

func TestABlockLetsAWrappersLargeAndAmbiguousLinesPass(t *testing.T) {
	var toClient, toServer bytes.Buffer
	w := switchingWrapper(func() bool { return true }, &toClient)
	w.holdLimit = 1 << 20
	large := `{"method":"tools/call","params":{"arguments":{"text":"` + strings.Repeat("x", 200_000) + `"},"name":"good"},"jsonrpc":"2.0","id":1}` + "\n"
	others := large + "not JSON\n" + `{"jsonrpc":"2.0","id":2,"method":"tools/list"}` + "\n"
	w.relay(record.Client, strings.NewReader(others+strings.Replace(large, "good", "bad", 1)), &toServer)
	if toServer.String() != others || !strings.Contains(toClient.String(), `"isError":true`) {
		t.Errorf("the server got %d of %d bytes, and the client %q", toServer.Len(), len(others), toClient.String())
	}
	toClient.Reset()
	output := "log {noise\n" + `{"jsonrpc":"2.0","id":1,"result":{"text":"` + strings.Repeat("x", 200_000) + `"}}` + "\n"
	if w.relay(record.Server, strings.NewReader(output), clientWriter{w}); toClient.String() != output {
		t.Errorf("while a listing was due, the client got %.200q", toClient.String())
	}
}
