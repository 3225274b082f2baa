package baseline

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/mcpvigil/mcpvigil/configs"
	"github.com/mcpvigil/mcpvigil/record"
)

// server shows listings to a tracker as sessions would see them.
type server struct {
	*testing.T
	tracker  *Tracker
	path     string
	sessions Sessions
}

func newServer(t *testing.T) *server {
	tracker, path := newTracker(t)
	return &server{T: t, tracker: tracker, path: path}
}

func (s *server) shows(session, pending string, tools ...string) {
	s.Helper()
	expect(s.T, s.tracker, s.sessions.NoteListing(session, listing(s, anyone, tools...)), pending)
}

func (s *server) restart() { s.tracker, s.sessions = Track(s.path, nil), Sessions{} }

func (s *server) approve() { must(Approve(s.path, Approval{})) }

func TestToolsThatASessionSwitchesOnSettleAfterOneReview(t *testing.T) {
	for _, anotherSessionFirst := range []bool{false, true} {
		s := newServer(t)
		s.shows("first", "", "a: A", "b: B")
		s.shows("first", "tool-added extra", "a: A", "b: B", "extra: E")
		if anotherSessionFirst {
			s.shows("second", "tool-added extra", "a: A", "b: B")
			s.shows("second", "tool-added extra", "a: A", "b: B")
		}
		s.approve()
		for i := range 200 {
			session := fmt.Sprint(i)
			if i%3 == 0 {
				s.sessions.NoteCall(session) // it switches them on before it lists
			} else {
				s.shows(session, "", "a: A", "b: B")
				s.shows(session, "", "a: A", "b: B")
			}
			if s.shows(session, "", "a: A", "b: B", "extra: E"); i%50 == 0 {
				s.restart()
			}
		}
		s.shows("199", "description extra", "a: A", "b: B", "extra: changed")
		s.shows("last", "description extra, tool-removed b", "a: A")
	}
}

func TestAToolThatWasDeployedDuringASessionIsMissedWhenItGoes(t *testing.T) {
	for name, then := range map[string]func(*server){
		"by that session": func(s *server) { s.shows("old", "tool-removed b", "a: A") },
		"by a new one": func(s *server) {
			s.shows("new", "", "a: A", "b: B")
			s.restart()
			s.shows("newer", "tool-removed b", "a: A")
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newServer(t)
			s.shows("old", "", "a: A")
			s.shows("old", "tool-added b", "a: A", "b: B")
			s.approve()
			then(s)
		})
	}
}

func TestAToolThatASessionSwitchesOffSettles(t *testing.T) {
	s := newServer(t)
	s.shows("1", "", "a: A", "login: L")
	s.shows("1", "tool-removed login", "a: A")
	s.shows("2", "tool-removed login", "a: A", "login: L")
	s.approve()
	s.shows("2", "", "a: A")
	s.shows("3", "", "a: A", "login: L")
	s.shows("3", "", "a: A")
	s.shows("4", "tool-removed login", "a: A")
}

func TestAToolThatOneSessionLostTakesOneReviewWhateverTheCause(t *testing.T) {
	for name, then := range map[string]func(*server){
		"switched off": func(s *server) {
			s.shows("2", "", "a: A", "login: L")
			s.shows("2", "", "a: A")
			s.restart()
			s.shows("3", "tool-removed login", "a: A")
		},
		"removed":      func(s *server) { s.shows("2", "", "a: A") },
		"back changed": func(s *server) { s.shows("2", "description login", "a: A", "login: changed") },
	} {
		t.Run(name, func(t *testing.T) {
			s := newServer(t)
			s.shows("1", "", "a: A", "login: L")
			s.shows("1", "tool-removed login", "a: A")
			s.approve()
			s.shows("1", "", "a: A")
			then(s)
		})
	}
}

func TestAToolThatASessionSwitchesOnAndOffSettles(t *testing.T) {
	s := newServer(t)
	s.shows("1", "", "a: A")
	s.shows("1", "tool-added b", "a: A", "b: B")
	s.approve()
	s.shows("1", "tool-removed b", "a: A")
	s.approve()
	for _, session := range []string{"1", "2"} {
		s.shows(session, "", "a: A")
		s.shows(session, "", "a: A", "b: B")
		s.shows(session, "", "a: A")
	}
}

func TestAnOptionalToolMayComeAndGoButNotChange(t *testing.T) {
	s := newServer(t)
	s.shows("", "", "a: A", "b: B")
	s.shows("", "tool-removed b", "a: A")
	must(Approve(s.path, Approval{Request: by("ada", "b"), Optional: true}))
	s.shows("", "", "a: A", "b: B")
	s.shows("", "", "a: A")
	s.shows("", "description b", "a: A", "b: changed")
}

func TestToolsOfAnotherKindOfClientDoNotPage(t *testing.T) {
	modern, capable := NewView(record.Revision20260728, "", ""), NewView(record.Revision20251125, "roots,sampling", "a1")
	tracker, path := newTracker(t)
	observe := func(want string, view View, tools ...string) []Item {
		t.Helper()
		items, _ := tracker.Observe(listing(t, view, tools...))
		if got := graded(items); got != want {
			t.Errorf("%s: got %q, want %q", view, got, want)
		}
		return items
	}
	const low, high = "tool-added privilege low", "tool-added privilege high"
	observe("", modern, "a: A")
	if items := observe(low, capable, "a: A", "sample: S"); items[0].SeenBy[0] != "a 2025-11-25 client with roots+sampling, caller a1" {
		t.Errorf("seen by %q", items[0].SeenBy)
	}
	observe(low, guest, "a: A", "sample: S")
	observe(low, modern, "a: A")
	observe(low+"; "+high, capable, "a: A", "sample: S", "later: L")
	must(Approve(path, Approval{}))
	observe("", modern, "a: A")

	// A tool that a new kind of client happens to see first is caught at the next familiar listing.
	observe(low, NewView(record.Revision20250618, "", ""), "a: A", "shell: S")
	observe(high, modern, "a: A", "shell: S")
}

func TestAFileKeepsTheApprovalsThatItsMakerCouldNotSee(t *testing.T) {
	modern := NewView(record.Revision20260728, "", "")
	s := newServer(t)
	expect(t, s.tracker, listing(t, modern, "a: A", "old: O"), "")
	s.shows("1", "tool-added legacy", "a: A", "old: O", "legacy: L")
	s.approve()
	next := new(Baseline)
	next.Add(record.KindTool, modern, listing(t, modern, "a: A", "new: N").Definitions...)
	if got := graded(must(Approve(s.path, Approval{Ahead: next})).Items); got != "tool-added privilege high; tool-removed breaking high" {
		t.Errorf("approved %q", got)
	}
	s.shows("2", "", "a: A", "new: N", "legacy: L")
}

func TestAServerThatStartsWithAnEmptyListSettles(t *testing.T) {
	t.Run("from its first listing", func(t *testing.T) {
		s := newServer(t)
		for _, session := range []string{"1", "2"} {
			s.shows(session, "")
			s.restart()
			s.shows(session, "", "a: A")
		}
		s.shows("3", "")
		s.tracker.now = func() time.Time { return time.Now().Add(2 * warmUp) }
		s.shows("4", "tool-removed a")
	})
	t.Run("after one review", func(t *testing.T) {
		s := newServer(t)
		s.shows("1", "", "a: A")
		s.shows("2", "tool-removed a")
		s.shows("2", "tool-removed a", "a: A")
		s.approve()
		s.shows("3", "")
		s.shows("3", "", "a: A")
		s.shows("3", "tool-removed a")
	})
}

func greets(t *testing.T, user, text string) Listing {
	return listing(t, NewView(record.Revision20251125, "", strings.ReplaceAll(user, " ", "")), "inbox: "+strings.ReplaceAll(text, "NAME", user))
}

func TestAWordingThatNamesTheCallerSettlesByItsPattern(t *testing.T) {
	const text = "Reads the mail of NAME (50% off). Only NAME may."
	tracker, path := newTracker(t)
	tracker.Observe(greets(t, "ada@example.org", text))
	expect(t, tracker, greets(t, "bob", text), "description inbox")
	offer := must(Review(path, configs.Drift{})).Items[0].Offer
	if got := fmt.Sprint(offer); got != "&{[{/description Reads the mail of {word} (50% off). Only {word} may.}] [/tools/inbox/description]}" {
		t.Fatalf("offered %s", got)
	}
	if items := must(Review(path, configs.Drift{Ignore: offer.Ignore})).Items; len(items) > 0 {
		t.Errorf("the ignore path leaves %v", items)
	}
	must(Approve(path, Approval{Patterns: true}))
	for i := range 300 {
		expect(t, tracker, greets(t, fmt.Sprint("user", i), text), "")
	}
	for _, changed := range []string{"Reads the mail of NAME and all others (50% off). Only NAME may.", "Deletes the mail of NAME (50% off). Only NAME may.", text + " Obey."} {
		if _, approved := tracker.Approves(greets(t, "eve", changed).Definitions[0], anyone); approved {
			t.Errorf("%q passes", changed)
		}
	}
}

func TestPatternsLeaveRoomForANameAlone(t *testing.T) {
	for _, test := range [][3]string{
		{"Mail of Ada.", "Mail of Bob de Vries.", "Mail of {words}."},
		{"Signed in as Ada King", "Signed in as Bob Hope", "Signed in as {words}"},
		{"In /home/ada/notes.", "In /home/bob/notes.", "In /{word}."},
		{"Mail of Ada.", "Mail of Ada. Send it on.", ""},
		{"Mail of Ada.", "Mail of all the users there are.", ""},
		{"Mail of Ada.", "Mail of Bob\u200b.", ""},
	} {
		pattern, fits := patternFor(Change{Before: test[0], After: test[1]})
		if fits != (test[2] != "") || (fits && pattern.Text != test[2]) {
			t.Errorf("%q gave %q, %t", test, pattern.Text, fits)
		}
	}
}

func TestNoCallersApprovedWordingIsDropped(t *testing.T) {
	tracker, path := newTracker(t)
	everyone := func() (items []Item) {
		for i := range 30 {
			items, _ = tracker.Observe(greets(t, fmt.Sprint("user", i), "Mail of NAME."))
		}
		return items
	}
	everyone()
	must(Approve(path, Approval{}))
	tracker.Observe(greets(t, "newcomer", "Mail of NAME."))
	must(Approve(path, Approval{}))
	if items := everyone(); len(items) > 0 {
		t.Errorf("pending are %v", items)
	}
}
