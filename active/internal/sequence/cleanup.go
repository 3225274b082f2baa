package sequence

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/mcpvigil/mcpvigil/active/internal/args"
	"github.com/mcpvigil/mcpvigil/active/internal/probe"
	"github.com/mcpvigil/mcpvigil/record"
)

const (
	// slowWrite is the time from which a call's arguments may have held a delay, which a deleter need not sit through.
	slowWrite = 800 * time.Millisecond
	maxNamed  = 20
	// reserve is left of the request budget, so that cleaning up does not make a scan partial.
	reserve = 10
)

// remains is something that a call has created, and no call is known to have deleted.
type remains struct {
	write
	lifecycle *Lifecycle
	// key tells objects apart, and is empty if that cannot be done.
	key string
}

// CleanUp deletes what the scan has created, newest first, and returns the rest.
func CleanUp(ctx context.Context, s *probe.Scan) (left []record.LeftBehind) {
	t := trackerOf(ctx, s)
	mayDelete := slices.ContainsFunc(s.Subjects, func(tool *probe.Subject) bool { return EffectOf(tool) == Deletes && tool.Refusal() == "" })
	if mayDelete && !s.Preflight && ctx.Err() == nil && len(t.remaining()) > 0 && t.hasBudget() {
		Learn(ctx, s)
	}
	for _, r := range slices.Backward(t.remaining()) {
		if reason := t.remove(ctx, r); reason != "" {
			left = t.note(left, r, reason)
		}
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, tool := range s.Subjects {
		if count := t.dropped[tool.Name]; count > 0 && hasWord(tool.Name, creating) {
			left = append(left, record.LeftBehind{Tool: s.Scrub(tool.Name, maxHandle), Count: count, Reason: "there were too many to keep track of"})
		}
	}
	slices.SortStableFunc(left, func(a, b record.LeftBehind) int { return strings.Compare(a.Tool, b.Tool) })
	return left
}

func (t *tracker) hasBudget() bool {
	sent, _ := t.scan.Sent()
	return sent+reserve < t.scan.Limits.Requests
}

// remove says why the object stays, or is empty.
func (t *tracker) remove(ctx context.Context, r remains) (reason string) {
	l := r.lifecycle
	switch {
	case ctx.Err() != nil || !t.hasBudget():
		return "the scan ended first"
	case l == nil || l.Deleter() == nil:
		return "no tool that may be called is known to delete it"
	case !l.isOwn(l.Deleter(), r.handles, r.marked && l.namesNothingOlder(r.handles)) || (r.slow && l.Deleter().inputs[0].source.origin == inArguments):
		return "its name or id is not safe to give to " + l.Deleter().Name
	}
	if _, reply := l.Call(ctx, "sequences/delete", l.Deleter(), &Object{handles: r.handles}); !reply.OK() {
		return l.Deleter().Name + " did not confirm that it was deleted"
	}
	return ""
}

// namesNothingOlder reports whether the id that a call got back is surely that of a new object. A creator
// that is given a name without the marker, such as "admin", may answer with the object that has it.
func (l *Lifecycle) namesNothingOlder(of handles) bool {
	if !slices.ContainsFunc(l.Deleter().inputs, func(in input) bool { return in.source.origin != inArguments }) {
		return true
	}
	base := args.Decode(l.Creator.Base)
	return !slices.ContainsFunc(l.Texts, func(field args.Field) bool {
		_, given := args.Get(base, field.Path)
		_, marked := of.at(place{inArguments, field.Path.Pointer()})
		return given && !marked && (!isContent(field) || hasWord(field.Path.Name(), nameWords))
	})
}

func (t *tracker) note(left []record.LeftBehind, r remains, reason string) []record.LeftBehind {
	tool, reason := t.scan.Scrub(r.tool.Name, maxHandle), t.scan.Scrub(reason, maxHandle)
	at := slices.IndexFunc(left, func(entry record.LeftBehind) bool { return entry.Tool == tool && entry.Reason == reason })
	if at < 0 {
		at, left = len(left), append(left, record.LeftBehind{Tool: tool, Reason: reason})
	}
	entry := &left[at]
	entry.Count++
	if name := t.scan.Scrub(r.name(), maxHandle); name != "" && len(entry.Names) < maxNamed && !slices.Contains(entry.Names, name) {
		entry.Names = append(entry.Names, name)
	}
	return left
}

// name returns the object's id, or else its name, or else any of its texts.
func (r remains) name() string {
	for _, fits := range []func(handle) bool{
		func(h handle) bool { return idLabel.MatchString(h.name) },
		func(h handle) bool { return h.origin == inArguments && hasWord(h.name, nameWords) },
		func(h handle) bool { return h.origin == inArguments },
	} {
		if at := slices.IndexFunc(r.handles, fits); at >= 0 {
			return fmt.Sprint(r.handles[at].value)
		}
	}
	return ""
}

// remaining plays the scan's writes through, oldest first.
func (t *tracker) remaining() []remains {
	t.mu.Lock()
	writes := slices.Clone(t.writes)
	t.mu.Unlock()
	var all []remains
	present := map[string]int{} // positions in all, by key
	for _, w := range writes {
		for _, l := range t.lifecycles {
			if use := l.Deleter(); use != nil && use.Subject == w.tool {
				if at, found := present[use.key(w.arguments)]; found {
					delete(present, all[at].key)
					all[at].tool = nil
				}
			}
		}
		r, creates := t.remainsOf(w)
		if _, known := present[r.key]; creates && !known {
			if r.key != "" {
				present[r.key] = len(all)
			}
			all = append(all, r)
		}
	}
	return slices.DeleteFunc(all, func(r remains) bool { return r.tool == nil })
}

func (t *tracker) remainsOf(w write) (r remains, creates bool) {
	r.write = w
	if at := slices.IndexFunc(t.lifecycles, func(l *Lifecycle) bool { return l.Creator == w.tool }); at >= 0 {
		r.lifecycle = t.lifecycles[at]
		if use := r.lifecycle.Deleter(); use != nil {
			if arguments, complete := use.Arguments(&Object{handles: w.handles}); complete {
				r.key = use.key(arguments)
			}
			return r, true
		}
	}
	return r, EffectOf(w.tool) == Changes && hasWord(w.tool.Name, creating)
}

// key is the same for two calls of a deleter that name one object.
func (u *Use) key(arguments any) string {
	parts := []string{u.Name}
	for _, in := range u.inputs {
		value, _ := args.Get(arguments, in.field.Path)
		parts = append(parts, fmt.Sprint(value))
	}
	return strings.Join(parts, "\x00")
}
