package replay_test

import (
	"testing"

	"github.com/mcpvigil/mcpvigil/record"
)

func TestAWriteNeverGoesToAnotherObject(t *testing.T) {
	t.Parallel()
	const old, other = `{"note_id":"n-1007"}`, `{"note_id":"n-2009"}`
	for name, c := range map[string]struct {
		source, now string
		deletes     int
	}{
		"a read shows the same object": {"get_newest", old, 1},
		"a read shows another":         {"get_newest", other, 0},
		"the replay has made another":  {"create_note", other, 1},
		"it could not be made":         {"create_note", "!full", 0},
	} {
		tools := func(answer string) []tool {
			return []tool{{name: c.source, answer: fixed(answer), writes: c.source == "create_note"}, {name: "delete_note", answer: fixed("gone"), writes: true}}
		}
		present, candidate := newServer(t, tools(old), false, 1), newServer(t, tools(c.now), false, 2)
		options := optionsFor(candidate, []*record.Exchange{present.record(c.source, `{}`), present.record("delete_note", old)}...)
		options.Candidate.ReplayWrites = []string{c.source, "delete_note"}
		result := mustRun(t, options)
		if candidate.received("delete_note") != c.deletes || len(result.Replay.NotReplayed) != 1-c.deletes {
			t.Errorf("%s: the server got %q; not replayed: %v", name, candidate.bodies, result.Replay.NotReplayed)
		}
	}
}
