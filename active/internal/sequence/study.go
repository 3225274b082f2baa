package sequence

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/mcpvigil/mcpvigil/active/internal/args"
	"github.com/mcpvigil/mcpvigil/active/internal/invoke"
	"github.com/mcpvigil/mcpvigil/active/internal/probe"
)

const (
	// maxCandidates bounds the calls of each effect that are tried on one creator's object.
	maxCandidates = 10
	maxReferences = 4
	createProbe   = "sequences/create"
)

// study makes two objects, takes what differs between the calls for their
// handles, and tries those on the other tools.
func (t *tracker) study(ctx context.Context, creator *probe.Subject) *Lifecycle {
	l := &Lifecycle{Creator: creator, tracker: t, callers: map[*probe.Subject]*invoke.Caller{}}
	first := l.firstObject(ctx)
	if first == nil {
		return nil
	}
	arguments := l.Arguments()
	second, _ := l.Create(ctx, createProbe, arguments)
	if second == nil {
		return nil
	}
	m := newMatcher(l, second.handles.differingFrom(first.handles))
	if m.id != nil {
		again, reply := l.Create(ctx, createProbe, arguments)
		l.alwaysNew = reply.IsResponse() && again == nil
		if again != nil {
			_, l.alwaysNew = again.handles.differingFrom(second.handles).at(m.id.place)
		}
	}
	for _, effect := range []Effect{Reads, Changes, Ends, Deletes} {
		for _, options := range m.candidates(effect) {
			// The second object stays whole, as control calls come to rely on it. It may have replaced the first.
			object := second
			if effect >= Ends {
				object, _ = l.Create(ctx, createProbe, l.Arguments())
			}
			if object != nil {
				l.try(ctx, options, object)
			}
		}
		if effect == Reads {
			m.doubtUnconfirmed()
		}
	}
	// Of several deleters, the object's own comes before one of its parts.
	slices.SortStableFunc(l.Uses, func(a, b *Use) int {
		return cmp.Or(cmp.Compare(a.Effect, b.Effect), cmp.Compare(l.rank(a), l.rank(b)))
	})
	return l
}

func (l *Lifecycle) rank(use *Use) (rank int) {
	for _, lacks := range []bool{!use.Shows, !slices.Equal(nouns(l.Creator.Name), nouns(use.Name)), !use.Keyed()} {
		if rank *= 2; lacks {
			rank++
		}
	}
	return rank
}

func (h handles) differingFrom(other handles) handles {
	return slices.DeleteFunc(slices.Clone(h), func(own handle) bool {
		value, found := other.at(own.place)
		return !found || value == own.value
	})
}

// firstObject finds the fields that take fresh markers. One that refers to an
// earlier object by name does not, and is left as it was.
func (l *Lifecycle) firstObject(ctx context.Context) *Object {
	plain := args.Decode(l.Creator.Base)
	fields, _ := l.caller(l.Creator).Fields(plain)
	full, private := withPrivacy(plain, fields)
	var present, optional []args.Field
	for _, field := range fields {
		_, given := args.Get(plain, field.Path)
		switch text, _ := field.Value.(string); {
		case given && (strings.Contains(text, l.tracker.scan.Marker()) || isContent(field)):
			present = append(present, field)
		case !given && len(field.Path) == 1 && isContent(field):
			optional = append(optional, field)
		}
	}
	variants := [][]args.Field{slices.Concat(present, optional), present}
	for i := range min(len(present), maxReferences) {
		variants = append(variants, slices.Delete(slices.Clone(present), i, i+1))
	}
	variants = append(variants, slices.DeleteFunc(slices.Clone(present), func(field args.Field) bool { return !isContent(field) }))
	for i, texts := range variants {
		if l.Texts, l.base, l.Private = texts, full, private; i == len(variants)-1 {
			l.base, l.Private = plain, false
		}
		if object, reply := l.Create(ctx, createProbe, l.Arguments()); object != nil || probe.Untested(reply) {
			return object
		}
	}
	return nil
}

func isContent(field args.Field) bool {
	return args.TypeOf(field.Value) == "string" && field.Role == args.Plain && len(field.Shape.Choices()) == 0 &&
		hasWord(field.Path.Name(), "content text body description title note notes message comment summary value label")
}

// withPrivacy asks for a private object, where the creator offers the choice.
func withPrivacy(arguments any, fields []args.Field) (_ any, private bool) {
	for _, field := range fields {
		_, isFlag := field.Value.(bool)
		choices := field.Shape.Choices()
		at := slices.IndexFunc(choices, func(choice any) bool { return strings.EqualFold(fmt.Sprint(choice), "private") })
		switch name := field.Path.Name(); {
		case len(field.Path) > 1:
		case at >= 0:
			arguments, private = args.Set(arguments, field.Path, choices[at]), true
		case isFlag && hasWord(name, "private public shared"):
			arguments, private = args.Set(arguments, field.Path, hasWord(name, "private")), true
		}
	}
	return arguments, private
}

// try keeps the first of one subject's calls that shows the object, or else the first that works and is no guess.
func (l *Lifecycle) try(ctx context.Context, options []candidate, object *Object) {
	var kept *Use
	for _, option := range options {
		arguments, reply := l.Call(ctx, "sequences/use", option.Use, object)
		if !reply.OK() {
			continue
		}
		option.Shows = object.ShownBy(arguments, reply) != ""
		if option.Shows || (kept == nil && !option.guess) {
			if kept = option.Use; !option.Works {
				l.caller(option.Subject).Adopt(arguments, reply)
			}
		}
		if option.Shows {
			break
		}
	}
	if kept == nil {
		return
	}
	// Many deleters succeed whatever they are given.
	if kept.Effect == Deletes && l.survives(ctx, object) {
		kept.Effect = Ends
	}
	l.Uses = append(l.Uses, kept)
}

// survives reports whether there are calls that show objects, and all of them still show this one.
func (l *Lifecycle) survives(ctx context.Context, object *Object) (shown bool) {
	for _, use := range l.Uses {
		if use.Effect == Reads && use.Shows {
			if shown = object.ShownBy(l.Call(ctx, "sequences/use", use, object)) != ""; !shown {
				return false
			}
		}
	}
	return shown
}
