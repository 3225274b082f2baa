package baseline

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/mcpvigil/mcpvigil/configs"
	"github.com/mcpvigil/mcpvigil/internal/base/text"
	"github.com/mcpvigil/mcpvigil/record"
)

// The reasons for which a decision is refused.
var (
	ErrStale   = errors.New("the server has changed again since that version; review it anew")
	ErrDecided = errors.New("it is decided already")
	ErrUnknown = errors.New("no such change")
	ErrInvalid = errors.New("not a valid decision")
)

// refusal is one of those reasons, in words of its own.
type refusal struct {
	reason  error
	message string
}

func refuse(reason error, format string, args ...any) error {
	return refusal{reason, fmt.Sprintf(format, args...)}
}

func (r refusal) Error() string { return r.message }
func (r refusal) Unwrap() error { return r.reason }

// Request says who decides on what, and why.
type Request struct {
	// Target names the findings that the decision resolves.
	Target string
	// Drift is the target's setting, as given to Review.
	Drift         configs.Drift
	Actor, Reason string
	// Subjects names the definitions. With none, the decision is on all that is pending.
	Subjects []Subject
	// Version, if set, is the Pending version that was reviewed.
	Version string
	// Digests, if set, are the versions of the definitions that were reviewed.
	Digests []string
}

func (r *review) checkVersion(reviewed string) error {
	latest := r.version()
	if reviewed == "" || reviewed == latest {
		return nil
	}
	for _, d := range slices.Backward(r.decisions.Decisions) {
		if d.Version == reviewed {
			return refuse(ErrDecided, "since version %s, %s; review the rest anew", reviewed, d.Decision)
		}
	}
	var labels []string
	for _, item := range r.inState(StatePending) {
		labels = append(labels, item.Label())
	}
	slices.Sort(labels)
	if labels == nil {
		labels = []string{"nothing"}
	}
	return fmt.Errorf("%w (reviewed %s, latest %s; pending now: %s)", ErrStale, reviewed, latest, text.List(slices.Compact(labels), 5))
}

// choose returns the items that a request is about. If a name has nothing
// pending, those who decided on it may change their own minds, and nobody else.
// With again, they may also repeat their decision.
func (r *review) choose(request Request, wanted State, again bool) ([]Item, error) {
	if len(request.Subjects) == 0 {
		if len(request.Digests) > 0 {
			return nil, refuse(ErrInvalid, "a digest goes with the name of its definition")
		}
		return r.inState(StatePending), nil
	}
	var chosen []Item
	for i, subject := range request.Subjects {
		if slices.Contains(request.Subjects[:i], subject) {
			continue
		}
		if last := r.decisions.last(subject); last != nil && last.Actor == request.Actor && last.State != StatePending &&
			(last.State != wanted || again) && request.Digests == nil && r.pendingOf(subject) == nil {
			if _, err := r.withdraw(subject, request); err != nil {
				return nil, err
			}
			r.settle()
		}
		items, err := r.chooseVersions(subject, request.Digests)
		if err != nil {
			return nil, err
		}
		chosen = append(chosen, items...)
	}
	for _, digest := range request.Digests {
		if !slices.ContainsFunc(chosen, func(item Item) bool { return item.Digest == digest }) {
			return nil, r.explainDigest(request.Subjects, digest)
		}
	}
	return chosen, nil
}

func (r *review) pendingOf(subject Subject) []Item {
	return groupBySubject(r.inState(StatePending))[subject]
}

func (r *review) chooseVersions(subject Subject, digests []string) ([]Item, error) {
	pending := r.pendingOf(subject)
	if pending == nil {
		return nil, r.explainAbsence(subject)
	}
	if digests == nil {
		return pending, nil
	}
	served := func(item Item) bool { return !item.Reverted }
	chosen := slices.DeleteFunc(slices.Clone(pending), func(item Item) bool { return !slices.Contains(digests, item.Digest) })
	if at := slices.IndexFunc(pending, served); len(chosen) == 0 || (at >= 0 && !slices.ContainsFunc(chosen, served)) {
		for _, d := range r.decisions.on(subject.Kind, subject.Name) {
			if d.State != StatePending && slices.Contains(digests, d.Digest) {
				return nil, refuse(ErrDecided, "%s", d.Decision)
			}
		}
		return nil, refuse(ErrStale, "%s has changed again, and is now at digest %s; review it anew", subject, pending[max(at, 0)].Digest)
	}
	return chosen, nil
}

func (r *review) explainDigest(subjects []Subject, digest string) error {
	for _, d := range r.decisions.Decisions {
		if d.State != StatePending && d.Digest == digest && slices.Contains(subjects, Subject{d.Kind, d.Name}) {
			return refuse(ErrDecided, "%s", d.Decision)
		}
	}
	return refuse(ErrStale, "no pending change of those definitions has the digest %q; review them anew", digest)
}

// explainAbsence says why a name has nothing to decide on.
func (r *review) explainAbsence(subject Subject) error {
	if last := r.decisions.last(subject); last != nil && last.State != StatePending {
		return refuse(ErrDecided, "already decided: %s. To decide otherwise, undo that first", strings.TrimSuffix(last.String(), "."))
	}
	if r.current[subject.Kind][subject.Name] != nil || subject.Kind == record.KindServer {
		return refuse(ErrUnknown, "%s has no change that awaits review", subject)
	}
	names := r.decisions.namesOf(subject.Kind)
	for name := range r.current[subject.Kind] {
		names[name] = true
	}
	for _, item := range r.items {
		if item.Kind == subject.Kind {
			names[item.Name] = true
		}
	}
	delete(names, subject.Name)
	return refuse(ErrUnknown, "no %s is named %q; %s", subject.Kind, subject.Name, text.Line(text.Hint(subject.Name, slices.Sorted(maps.Keys(names)))))
}
