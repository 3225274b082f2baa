package baseline

import (
	"bytes"
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/mcpvigil/mcpvigil/configs"
	"github.com/mcpvigil/mcpvigil/record"
)

func by(actor string, tools ...string) Request {
	request := Request{Actor: actor, Reason: "a drill"}
	for _, name := range tools {
		request.Subjects = append(request.Subjects, Subject{record.KindTool, name})
	}
	return request
}

func refused(t *testing.T, reason error, words string) func(Approved, error) {
	return func(_ Approved, err error) {
		t.Helper()
		if !errors.Is(err, reason) || !strings.Contains(err.Error(), words) {
			t.Errorf("got %v, want %q", err, words)
		}
	}
}

func TestEachDefinitionIsDecidedAlone(t *testing.T) {
	s := newServer(t)
	s.shows("", "", "a: A", "b: B", "c: C")
	s.shows("", "description a, description b, description c", "a: 2", "b: 2", "c: 2")
	s.shows("", "description a, description b, description c", "a: 2", "b: 2", "c: C")
	must(Approve(s.path, Approval{Request: by("ada", "a")}))
	s.shows("", "description b, description c", "a: 2", "b: 2", "c: C")
	must(Approve(s.path, Approval{Request: by("ada", "c")})) // it was reverted, so this adopts nothing
	s.shows("", "description b", "a: 2", "b: 2", "c: C")
	s.shows("", "description b, description c", "a: 2", "b: 2", "c: 2")
}

func TestARejectionOutlastsApprovalsUntilItIsUndone(t *testing.T) {
	s := newServer(t)
	s.shows("", "", "a: A")
	s.shows("", "tool-added shell", "a: A", "shell: S")
	must(Reject(s.path, by("ada", "shell")))
	s.shows("", "description a", "a: 2", "shell: S")
	s.approve()
	s.shows("", "", "a: 2")
	ahead := must(Approve(s.path, Approval{Ahead: surfaceOf(record.KindTool, listing(t, anyone, "a: 3", "shell: S").Definitions...)}))
	s.restart()
	s.shows("", "", "a: 3", "shell: S")
	if approved := must(Load(s.path)).Definitions(record.KindTool); len(approved) != 1 || len(ahead.Rejected) != 1 {
		t.Errorf("approved are %s, and %d were left out", approved, len(ahead.Rejected))
	}
	must(Undo(s.path, by("bob", "shell")))
	s.shows("", "tool-added shell", "a: 3", "shell: S")
	must(Reject(s.path, by("bob", "shell")))
	s.shows("", "tool-added shell", "a: 3", "shell: another text")
}

func TestAnUndoRestoresTheBaseline(t *testing.T) {
	s := newServer(t)
	s.shows("", "", "a: A", "gone: G")
	before := must(Load(s.path))
	s.shows("", "description a, tool-removed gone, tool-added new", "a: 2", "new: N")
	s.approve()
	must(Undo(s.path, by("ada")))
	if changes := Diff(before, must(Load(s.path)), nil); len(changes) > 0 || len(must(Review(s.path, configs.Drift{})).Items) != 3 {
		t.Errorf("the baseline differs by %v", changes)
	}
	refused(t, ErrDecided, "already undone")(Undo(s.path, by("bob", "a")))
	refused(t, ErrUnknown, "no decision")(Undo(s.path, by("bob")))
}

func TestALateOrMistypedDecisionIsRefusedAndSaysWhy(t *testing.T) {
	s := newServer(t)
	s.shows("", "", "search: A", "refund: B", "calm: C")
	s.shows("", "description refund, description search", "search: 2", "refund: 2", "calm: C")
	read := must(Review(s.path, configs.Drift{}))
	must(Reject(s.path, by("ada", "refund")))
	saved := must(os.ReadFile(DecisionsPath(s.path)))

	refused(t, ErrDecided, `"refund" was rejected by ada`)(Approve(s.path, Approval{Request: by("bob", "search", "refund")}))
	refused(t, ErrDecided, ": a drill")(Reject(s.path, by("ada", "refund")))
	refused(t, ErrDecided, "rejected by ada")(Approve(s.path, Approval{Request: Request{Version: read.Version}}))
	refused(t, ErrUnknown, `did you mean "search"?`)(Reject(s.path, by("bob", "serach")))
	refused(t, ErrUnknown, "has no change")(Reject(s.path, by("bob", "calm")))
	refused(t, ErrInvalid, "name")(Approve(s.path, Approval{AllowPoison: true}))

	s.shows("", "description search, description search", "search: 3", "refund: 2", "calm: C")
	late := by("bob", "search")
	late.Digests = []string{read.Items[1].Digest}
	refused(t, ErrStale, `"search" has changed again`)(Approve(s.path, Approval{Request: late}))
	if !bytes.Equal(saved, must(os.ReadFile(DecisionsPath(s.path)))) {
		t.Error("a refused decision left a trace")
	}

	// Whoever decided may change their own mind.
	must(Approve(s.path, Approval{Request: by("ada", "refund")}))
	if _, approved := Track(s.path, nil).Approves(listing(t, anyone, "refund: 2").Definitions[0], anyone); !approved {
		t.Error("the rejection still holds")
	}
}

func TestChangesArePutInWords(t *testing.T) {
	const frame = `{"name":"t",%s}`
	for _, test := range [][3]string{
		{`"inputSchema":{"properties":{"q":{}}}`, `"inputSchema":{"properties":{"q":{}},"required":["q"]}`, `The parameter "q" was optional, and is now required.`},
		{`"inputSchema":{"properties":{"q":{}}}`, `"inputSchema":{"properties":{"q":{"maxLength":3}}}`, `In the parameter "q", "maxLength" is new.`},
		{`"outputSchema":{"properties":{"a":{"properties":{"b":{}}}}}`, `"outputSchema":{"properties":{"a":{}}}`, `The result's field "a.b" is gone.`},
		{`"annotations":{"readOnlyHint":true}`, `"annotations":{}`, `The hint readOnlyHint is now false.`},
	} {
		items := diffOf(t, record.KindTool, strings.Replace(frame, "%s", test[0], 1), strings.Replace(frame, "%s", test[1], 1))
		if got := items[0].Changes[0].Summary; got != test[2] {
			t.Errorf("got %s, want %s", got, test[2])
		}
	}
}

// The file in testdata/format1/decisions must never change.
func TestDecisionsOfFormat1StillHold(t *testing.T) {
	tracker, path := newTracker(t)
	tracker.Observe(listing(t, admin, "inbox: Mail of ada."))
	if err := os.CopyFS(strings.TrimSuffix(DecisionsPath(path), "shop.json"), os.DirFS("testdata/format1/decisions")); err != nil {
		t.Fatal(err)
	}
	expect(t, tracker, listing(t, guest, "inbox: Mail of eve.", "shell: Runs a command."), "")
	if err := os.WriteFile(DecisionsPath(path), []byte(`{"mcpvigil_decisions":2}`), 0o600); err != nil {
		t.Fatal(err)
	}
	refused(t, ErrNewerFormat, "decisions")(Approve(path, Approval{}))
}
