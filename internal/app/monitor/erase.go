package monitor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/mcpvigil/mcpvigil/internal/base/text"
	"github.com/mcpvigil/mcpvigil/internal/store/database"
	"github.com/mcpvigil/mcpvigil/internal/store/spool"
	"github.com/mcpvigil/mcpvigil/internal/store/state"
	"github.com/mcpvigil/mcpvigil/internal/store/traffic"
)

// shortestErasure keeps a slip of the keyboard from erasing everything.
const shortestErasure = 3

var listingMethods = []string{"initialize", "server/discover", "tools/list", "prompts/list", "resources/templates/list"}

// ErasureRequest names the exchanges to erase, by their User or by a Text in them.
type ErasureRequest struct {
	User   string `json:"user,omitempty"`
	Text   string `json:"text,omitempty"`
	Reason string `json:"reason"`
	// Confirm carries it out. Without it they are only counted.
	Confirm bool `json:"confirm,omitempty"`
}

// Erasure is what an ErasureRequest removed, or would remove.
type Erasure struct {
	Erased    bool `json:"erased"`
	Exchanges int  `json:"exchanges"`
	// Findings counts those that lose their quotes. They stay open.
	Findings int      `json:"findings"`
	Targets  []string `json:"targets"`
	// Unreached says where copies may remain.
	Unreached []string `json:"unreached"`
}

// erasure is a request, worked out against the store.
type erasure struct {
	state.Erasure
	filter traffic.Filter
	// named matches all that the request itself gives away.
	named   *regexp.Regexp
	targets map[string]map[int64]string // the method of each erased exchange, by when it ended
}

// Erase removes exchanges, and what findings, flows, spools and free pages hold
// of them. Repeating a request finishes one that failed part of the way.
func (m *Monitor) Erase(ctx context.Context, actor string, request ErasureRequest) (Erasure, error) {
	e, err := m.planErasure(request)
	if err != nil {
		return Erasure{}, err
	}
	if m.live != nil {
		m.live.pipeline.CaughtUp(ctx)
	}
	if err := m.drainSpools(); err != nil {
		return Erasure{}, fmt.Errorf("cannot take in what wrappers recorded, so nothing was erased: %w", err)
	}
	m.reportFlows(time.Time{})
	if err := e.findExchanges(ctx, m.store.DB); err != nil {
		return Erasure{}, err
	}
	result := Erasure{Exchanges: len(e.Exchanges), Targets: slices.AppendSeq([]string{}, maps.Keys(e.targets))}
	slices.Sort(result.Targets)
	if result.Findings, err = m.store.CountErasable(e.Erasure); err != nil {
		return Erasure{}, err
	}
	if request.Confirm {
		entry := state.AuditEntry{Actor: actor, Action: "erased", Subject: text.Count(result.Exchanges, "exchange")}
		if err = m.carryOut(e); err != nil {
			entry.Action, err = "erasure failed", fmt.Errorf("the erasure is not complete; run it again: %w", err)
		}
		entry.Detail = e.named.ReplaceAllLiteralString(request.Reason, state.Erased)
		entry.What, entry.Reason = entry.Subject, entry.Detail
		m.audit(entry)
	}
	result.Erased, result.Unreached = request.Confirm, m.unreached(e.named)
	return result, err
}

func (m *Monitor) planErasure(request ErasureRequest) (e *erasure, err error) {
	switch {
	case (request.User == "") == (request.Text == ""):
		return nil, kindError{ErrInvalid, "name either a user or a text to erase"}
	case request.Confirm && strings.TrimSpace(request.Reason) == "":
		return nil, kindError{ErrInvalid, "an erasure needs a reason, for the audit log"}
	case request.Text != "" && utf8.RuneCountInString(strings.TrimSpace(request.Text)) < shortestErasure:
		return nil, kindError{ErrInvalid, fmt.Sprintf("the text to erase needs at least %d characters", shortestErasure)}
	}
	e = &erasure{targets: map[string]map[int64]string{}}
	e.Shown = func(target string, ended time.Time) bool {
		_, erased := e.targets[target][ended.UnixNano()]
		return erased
	}
	e.Listed = func(target string, ended time.Time) bool {
		return request.User != "" && slices.Contains(listingMethods, e.targets[target][ended.UnixNano()])
	}
	e.filter = traffic.Filter{Query: traffic.Query{AnyOrigin: true, OldestFirst: true, Limit: 1000, Text: request.Text}, Thorough: true}
	if request.User == "" {
		if e.filter.Redacted, err = m.RedactedForms(request.Text); err == nil {
			e.named, err = anyOf(append([]string{request.Text}, e.filter.Redacted...), regexp.QuoteMeta)
		}
		e.Text = e.named
		return e, err
	}
	if e.filter.User, err = m.SelectUser(request.User); err == nil {
		e.Callers = slices.Clone(e.filter.User)
		e.named, err = anyOf(e.filter.User, wholeWord)
	}
	return e, err
}

// wholeWord is a pattern for a name that leaves "ann" in "annotations" alone.
func wholeWord(name string) string {
	boundary := func(c byte) string {
		if c < utf8.RuneSelf && (unicode.IsLetter(rune(c)) || unicode.IsDigit(rune(c))) {
			return `\b`
		}
		return ""
	}
	return boundary(name[0]) + regexp.QuoteMeta(name) + boundary(name[len(name)-1])
}

func anyOf(texts []string, quote func(string) string) (*regexp.Regexp, error) {
	quoted := make([]string, len(texts))
	for i, one := range texts {
		quoted[i] = quote(one)
	}
	pattern, err := regexp.Compile("(?i)" + strings.Join(quoted, "|"))
	if err != nil {
		return nil, kindError{ErrInvalid, "the text to erase is too long, or not UTF-8"} // the error would quote it
	}
	return pattern, nil
}

func (e *erasure) findExchanges(ctx context.Context, db *database.DB) error {
	for filter := e.filter; ; {
		found, err := db.Find(ctx, filter)
		for _, ex := range found.Exchanges {
			if e.targets[ex.Target] == nil {
				e.targets[ex.Target] = map[int64]string{}
			}
			e.Exchanges, e.targets[ex.Target][ex.Time.Add(ex.Duration).UnixNano()] = append(e.Exchanges, ex.ID), ex.Method
			// A JWT's subject names callers whose own hash includes the issuer.
			if slices.Contains(filter.User, ex.Subject) && !slices.Contains(e.Callers, ex.Identity) {
				e.Callers = append(e.Callers, ex.Identity)
			}
		}
		if err == nil && !found.More && len(e.Callers) > len(e.filter.User) {
			// An older release recorded those callers without their subject.
			e.filter.User, e.Exchanges = slices.Clone(e.Callers), nil
			return e.findExchanges(ctx, db)
		}
		if err != nil || !found.More {
			return err
		}
		filter.After, filter.Before = found.Next, cmp.Or(filter.Before, found.Latest+1)
	}
}

// carryOut removes the exchanges last, since a second attempt finds the rest through them.
func (m *Monitor) carryOut(e *erasure) error {
	if err := errors.Join(m.forgetFlows(e), m.store.Erase(e.Erasure), spool.WipeDrained(spool.Folder(m.dir))); err != nil {
		return err
	}
	return m.store.EraseExchanges(e.Exchanges)
}

func (m *Monitor) forgetFlows(e *erasure) error {
	m.flows.load.Do(m.loadFlows)
	m.flows.tracker.Load().Forget(func(id uint64, caller, name string, kept []byte) bool {
		_, found := slices.BinarySearch(e.Exchanges, id)
		return found || slices.Contains(e.Callers, caller) || e.Text != nil && (e.Text.MatchString(name) || e.Text.Match(kept))
	})
	// What is left is saved again on closing.
	if err := os.Remove(filepath.Join(m.dir, flowsFile)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
