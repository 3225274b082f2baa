package bridge

import (
	"fmt"
	"strings"
	"testing"

	"github.com/mcpvigil/mcpvigil/configs"
)

func TestAReplyThatSharesALineWithNoiseArrives(t *testing.T) {
	t.Parallel()
	eachEra(t, func(t *testing.T, r *rig, c, _ *client) {
		for _, text := range []string{"working...@", "@ done", `{"level":"info"}@`, "50% {@"} {
			expect(t, c.call(`"a"`, "print", fmt.Sprintf(`{"text":%q}`, text), "").next(), result(`"a"`, `{"n":1}`))
			noise, _, _ := strings.Cut(text, "@")
			expectIn(t, r.reports(), "malformed "+noise+`{"jsonrpc"`)
		}
	})
}

func TestABannerWithoutANewlineDoesNotCostTheOpening(t *testing.T) {
	t.Parallel()
	r := newRig(t, greeting, configs.Children{})
	for _, c := range []*client{r.stateless(t), r.open(t, "2025-11-25")} {
		expect(t, c.call("1", "echo", "{}", "").next(), result("1", "{}"))
	}
	expect(t, strings.Count(r.reports(), "malformed Server v1 ready"), 2)
}

func TestALogLineThatQuotesAReplyGivesWayToTheReply(t *testing.T) {
	eachEra(t, func(t *testing.T, _ *rig, c, _ *client) {
		const arguments = `{"text":"upstream said @","thenReply":true}`
		expect(t, c.call("1", "print", arguments, "").next(), result("1", arguments))
	})
}

func TestAReplyInNoiseThatMayBeAnotherClientsEndsTheCall(t *testing.T) {
	t.Parallel()
	r := newRig(t, dualEra, configs.Children{})
	one, other := r.stateless(t), r.stateless(t)
	held := other.hold("1", "{}")
	answer := one.call("2", "print", `{"text":"working...@"}`, "")
	expectIn(t, fmt.Sprint(answer.err, answer.next()), errMixedOutput.Error())
	one.call("3", "release", "{}", "")
	expect(t, held.next(), result("1", "{}"))
}

func TestOnlyWholeRepliesAreFoundInNoise(t *testing.T) {
	reply := result("1", `{"text":"}{"}`)
	for text, want := range map[string]int{
		"a@b@c": 2, "batch [@,@]": 2, `{{"{@`: 0, "{ {@": 1,
		`log {"sent":@}`: 0, `{"jsonrpc":"2.0","id":2,"result":{"inner":@`: 0,
		`log {"id":1,"result":{}}`: 0, `got {"jsonrpc":"2.0","id":1,"method":"ping"}`: 0,
		strings.Repeat("{", 1<<20): 0, strings.Repeat(`{"a":`, 1<<18): 0,
	} {
		found := 0
		for message := range repliesIn([]byte(strings.ReplaceAll(text, "@", reply))) {
			expect(t, string(message.Root.Raw()), reply)
			found++
		}
		if found != want {
			t.Errorf("%.60s: found %d, want %d", text, found, want)
		}
	}
}
