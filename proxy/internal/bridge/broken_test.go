package bridge

import (
	"fmt"
	"strings"
	"testing"
)

func TestAReplyThatIsNotJSONEndsItsCallWithAnError(t *testing.T) {
	t.Parallel()
	eachEra(t, func(t *testing.T, _ *rig, c, _ *client) {
		for i, text := range []string{`{"jsonrpc": "2.0", "id": #, "result": {"mean": NaN}}`, "{\n  \"result\": [\n 1\n ],\n  \"jsonrpc\": \"2.0\",\n  \"id\": #\n}"} {
			answer := c.call(fmt.Sprint(i), "print", fmt.Sprintf(`{"text":%q}`, text), "")
			expectIn(t, fmt.Sprint(answer.err, answer.next()), errBrokenReply.Error())
		}
		const truncatedLog = `{"text":"sending {\"jsonrpc\":\"2.0\",\"id\":#,\"result\":{...","thenReply":true}`
		expect(t, c.call("7", "print", truncatedLog, "").next(), result("7", truncatedLog))
	})
}

func TestOnlyABrokenResponsesOwnIDIsFound(t *testing.T) {
	for text, want := range map[string]string{
		`{"jsonrpc":"2.0","id":1,"result":{"a":-Infinity}}`:                           "1",
		`{"result":{"id":9,"a":NaN,"s":"\\\"}"},"jsonrpc":"2.0","id":"a,b"}`:          `"a,b"`,
		`{"jsonrpc":"2.0","id":1,"error":{"message":"cut of`:                          "1",
		`{"result":{"text":"5" long"},"jsonrpc":"2.0","id":1}`:                        "1",
		"{\"result\":{\"text\":\"a\nb\"},\"jsonrpc\":\"2.0\",\"id\":1}":               "1",
		`[{"jsonrpc":"2.0","id":1,"result":NaN},{"jsonrpc":"2.0","id":2,"result":0}]`: "12",
		"a stray {\" in a log\n" + `{"jsonrpc":"2.0","id":1,"result":NaN}`:            "1",
		`{"jsonrpc":"2.0","id":1,"method":"ping","params":{"result":NaN}}`:            "",
		`{"level":"info","sent":{"jsonrpc":"2.0","id":1,"result":NaN}}`:               "",
		`{"id":1,"result":NaN}`: "",
	} {
		var s server
		found := ""
		for line := range strings.SplitSeq(text, "\n") {
			for _, id := range s.brokenReplyIDs([]byte(line)) {
				found += string(id)
			}
		}
		if found != want {
			t.Errorf("%s: found %q, want %q", text, found, want)
		}
	}
}
