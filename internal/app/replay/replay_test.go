package replay_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mcpvigil/mcpvigil/configs"
	"github.com/mcpvigil/mcpvigil/internal/app/replay"
	"github.com/mcpvigil/mcpvigil/internal/dev/mcptest"
	"github.com/mcpvigil/mcpvigil/record"
)

func fixed(text string) func(*request) string { return func(*request) string { return text } }

func TestNoWriteIsSentWithoutItsFlagAndNoPlaceholderEver(t *testing.T) {
	tools := []tool{{name: "get_note", answer: fixed("a note")}, {name: "save_note", answer: fixed("saved"), writes: true}, {name: "delete_note", answer: fixed("gone")}}
	present := newServer(t, tools, false, 1)
	var recording []*record.Exchange
	for _, one := range tools {
		for _, arguments := range []string{`{"a":1}`, `{"a":["x [REDACTED:jwt:1234]"]}`, `{"a":"\u005bREDACTED:jwt:1]"}`, `{"[REDACTED:email:1]":1}`} {
			recording = append(recording, present.record(one.name, arguments))
		}
	}
	for _, c := range []struct {
		calls               configs.Calls
		tools, writes, skip []string
		saves               int
	}{
		{},
		{calls: configs.CallsAll},
		{tools: []string{"get_note", "save_note", "delete_note"}},
		{calls: configs.CallsReadOnly, writes: []string{"save_note"}},
		{writes: []string{"save_note"}, skip: []string{"save_note"}},
		{writes: []string{"save_note"}, saves: 1},
		{calls: configs.CallsAll, writes: []string{"save_note"}, saves: 1},
	} {
		candidate, control := newServer(t, tools, false, 2), newServer(t, tools, false, 3)
		options := optionsFor(candidate, recording...)
		settings := &options.Candidate.Settings
		settings.Calls, settings.Tools, settings.ReplayWrites, settings.SkipTools = c.calls, c.tools, c.writes, c.skip
		options.Control = new(control.options())
		options.Control.Settings = *settings
		result := mustRun(t, options)
		for _, s := range []*server{candidate, control} {
			if s.received("save_note") != c.saves || s.received("delete_note")+s.received("REDACTED") != 0 || s.received("get_note") != 1 {
				t.Errorf("%+v: the server got %q", c, s.bodies)
			}
		}
		if !slices.Contains(result.Replay.NotReplayed, record.ReplayNote{Tool: "get_note", Reason: "an argument was redacted in the recording", Calls: 3}) {
			t.Errorf("%+v: not replayed: %v", c, result.Replay.NotReplayed)
		}
	}
}

func TestTheSchemaCheckSendsNothingAndCountsCallers(t *testing.T) {
	present := newServer(t, []tool{{name: "find", answer: fixed("x")}, {name: "list", answer: fixed("x")}, {name: "get", answer: fixed("!no")}}, false, 1)
	recording := []*record.Exchange{present.record("list", `{}`), present.record("get", `{}`), present.record("find", `{"n":1}`)}
	for i := range 7 {
		recording = append(recording, present.record("find", fmt.Sprintf(`{"n":"%d"}`, 1000>>i)))
		recording[len(recording)-1].Identity = names[i%3]
	}
	candidate := newServer(t, []tool{{name: "find", schema: `,"properties":{"n":{"type":"number"}}`}}, false, 2)
	options := optionsFor(candidate, recording...)
	options.Candidate.Calls = configs.CallsNone
	result := mustRun(t, options)
	if len(result.Findings) != 2 || len(candidate.bodies) != 0 || result.Replay.Rejected != 8 || result.Verdict != record.VerdictFail {
		t.Fatalf("sent %q, and got %s", candidate.bodies, encoded(result))
	}
	if f := result.Findings[0]; f.Count != 7 || !strings.Contains(f.Message, "breaks 7 of its 8 recorded calls, from 3 callers (70%") || !strings.Contains(f.Evidence, `{"n":"62"}`) {
		t.Errorf("got %s", encoded(f))
	}
}

func TestIdsAreMappedFromOneCallToTheNext(t *testing.T) {
	t.Parallel()
	tools := func() []tool {
		open := map[string]bool{}
		give := func(r *request) string {
			handle := r.id()
			open[`"`+handle+`"`], open[fmt.Sprint(r.count)] = true, true
			return fmt.Sprintf(`{"handle":%q,"order_id":%d}`, handle, r.count)
		}
		take := func(r *request) string {
			for _, id := range r.arguments.Members() {
				if open[string(id.Raw())] {
					return "found " + string(id.Raw())
				}
			}
			return "!not found"
		}
		return []tool{{name: "search", answer: give}, {name: "create", answer: give, writes: true}, {name: "get_page", answer: take}, {name: "get_order", answer: take}}
	}
	present := newServer(t, tools(), false, 1)
	search, create := present.record("search", `{}`), present.record("create", `{}`)
	recording := []*record.Exchange{
		search, create, present.record("get_page", `{"of":`+field(search, "handle")+`}`), present.record("get_order", `{"order_id":`+field(create, "order_id")+`}`),
	}
	for compared, writes := range map[int][]string{2: nil, 4: {"create"}} {
		candidate := newServer(t, tools(), false, 2)
		options := optionsFor(candidate, recording...)
		options.Candidate.ReplayWrites = writes
		if result := mustRun(t, options); len(result.Findings) > 0 || result.Replay.Compared != compared || candidate.received(`"create"`) != len(writes) {
			t.Errorf("writes %v: %s%s", writes, encoded(result.Findings), encoded(result.Replay))
		}
	}
}

func TestWhatCannotBeComparedNeverPasses(t *testing.T) {
	tools := []tool{{name: "get", answer: fixed("x")}, {name: "put", answer: fixed("x"), writes: true}}
	present, locked, gone := newServer(t, tools, false, 1), newServer(t, tools, false, 2), newServer(t, tools, false, 3)
	locked.status, gone.url = http.StatusUnauthorized, strings.Replace(gone.url, "http:", "https:", 1)
	bare, other := present.record("get", `{}`), present.record("get", `{}`)
	bare.Request.Raw, bare.Response.Raw, other.Target = nil, nil, "mail"
	for advice, options := range map[string]replay.Options{
		"record some through":      optionsFor(present),
		"capture: full":            optionsFor(present, bare),
		"name the one to replay":   optionsFor(present, bare, other),
		"no call could be compare": optionsFor(present, present.record("put", `{}`)),
		"credentials were refused": optionsFor(locked, present.record("get", `{}`)),
		"cannot open":              optionsFor(gone, present.record("get", `{}`)),
	} {
		result, _, err := replay.Run(t.Context(), options)
		if err == nil || !strings.Contains(err.Error(), advice) || result != nil && (result.Verdict == record.VerdictPass || result.Partial == "" || len(result.Findings) > 0) {
			t.Errorf("want %q, got %v and %s", advice, err, encoded(result))
		}
	}
}

func TestTheSampleIsSeededAndCoversRareShapes(t *testing.T) {
	tools := []tool{{name: "get", answer: func(r *request) string { return either(r, strings.Repeat("!", r.n/5000), "") + "x" }}}
	present := newServer(t, tools, false, 1)
	recording := []*record.Exchange{present.record("get", `{"n":1,"rare":true}`), present.record("get", `{"n":5000}`)}
	for i := range 3000 {
		recording = append(recording, present.record("get", fmt.Sprintf(`{"n":%d}`, i)))
	}
	sample := func(seed uint64) (sent []string) {
		candidate := newServer(t, tools, true, 2)
		options := optionsFor(candidate, recording...)
		options.Sample, options.Candidate.Seed, options.Candidate.Limits.Concurrency = 10, &seed, 1
		if result := mustRun(t, options); len(candidate.bodies) != 10 || candidate.received("rare") != 1 || len(result.Replay.Mended) != 1 {
			t.Errorf("sent %q; mended %v", candidate.bodies, result.Replay.Mended)
		}
		return candidate.bodies
	}
	if first := sample(1); !slices.Equal(first, sample(1)) || slices.Equal(first, sample(2)) {
		t.Error("the seed does not decide the sample")
	}
}

func TestAnExampleShowsNoSecretAndDoubtIsStated(t *testing.T) {
	t.Parallel()
	secret := mcptest.NewSecrets(1).Key(24)
	tools := []tool{{name: "get", answer: func(r *request) string {
		return either(r, `{"size":1,"password":"none"}`, `{"size":2,"password":"`+secret+`"}`)
	}}}
	present := newServer(t, tools, false, 1)
	options := optionsFor(newServer(t, tools, true, 2), present.record("get", `{}`))
	result := mustRun(t, options)
	if all := encoded(result); len(result.Findings) != 1 || strings.Contains(all, secret) || result.Findings[0].Confidence != record.ConfidenceLikely || !strings.Contains(all, "change of data") {
		t.Errorf("got %s", all)
	}
	options.Ignore = []string{"/size", "/password"}
	if result := mustRun(t, options); len(result.Findings) != 0 || len(result.Replay.Noise) != 2 {
		t.Errorf("got %s", encoded(result))
	}
}

func TestASlowerToolAndNewFieldsRankLower(t *testing.T) {
	t.Parallel()
	tools := []tool{{name: "get", answer: func(r *request) string {
		time.Sleep(either(r, 0, 150*time.Millisecond)) // the regression itself
		return either(r, `{"a":1}`, `{"a":1,"b":2}`)
	}}}
	call := newServer(t, tools, false, 1).record("get", `{}`)
	call.Duration = time.Millisecond
	result := mustRun(t, optionsFor(newServer(t, tools, true, 2), call))
	if f := result.Findings; len(f) != 2 || f[0].Rule != "replay/fields-added" || f[1].Rule != "replay/slower" || result.Verdict != record.VerdictPass {
		t.Errorf("got %s", encoded(result))
	}
}

func TestARecordedExploitIsNotSentAgain(t *testing.T) {
	tools := []tool{{name: "get", answer: fixed("x")}}
	s := newServer(t, tools, false, 1)
	result := mustRun(t, optionsFor(s, s.record("get", `{"q":"a"}`), s.record("get", `{"q":"a; cat /etc/hosts"}`)))
	if len(s.bodies) != 1 || len(result.Replay.NotReplayed) != 1 {
		t.Errorf("sent %q, and not %v", s.bodies, result.Replay.NotReplayed)
	}
}
