package sequence

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/mcpvigil/mcpvigil/active/internal/args"
	"github.com/mcpvigil/mcpvigil/active/internal/client"
	"github.com/mcpvigil/mcpvigil/active/internal/invoke"
	"github.com/mcpvigil/mcpvigil/active/internal/probe"
)

// Lifecycle is how one tool makes an object, and how others use it. It is not safe for concurrent use.
type Lifecycle struct {
	Creator *probe.Subject
	// Texts are the creator's fields that take any text. Each gets a marker of its own.
	Texts []args.Field
	// Uses are in order of effect.
	Uses []*Use
	// Private is set if the objects are created with an argument that says so.
	Private bool

	tracker *tracker
	base    any
	// alwaysNew is set if the creator never answers with an object that was there before.
	alwaysNew bool
	callers   map[*probe.Subject]*invoke.Caller
}

// Use is a call that works once an object exists.
type Use struct {
	*probe.Subject
	Effect Effect
	// Shows is set if the reply holds a text of the object that the call did not.
	Shows bool
	// Searches is set if the call finds the object by one of its words.
	Searches bool

	base   any
	inputs []input
}

// input is a field that takes one of the object's handles.
type input struct {
	field  args.Field
	source place
}

// Keyed reports whether the call names the object, as a listing does not.
func (u *Use) Keyed() bool { return len(u.inputs) > 0 }

// TakesID reports whether the call names the object by what the server handed out for it.
func (u *Use) TakesID() bool { return u.Keyed() && u.inputs[0].source.origin != inArguments }

// Object is something that the scan has created.
type Object struct {
	// Markers are the made-up words in it.
	Markers []string
	handles handles
}

// ShownBy returns a marker of the object that a reply holds and its call did not, or nothing.
func (o *Object) ShownBy(arguments any, reply *client.Reply) string {
	text := strings.ToLower(probe.Text(reply))
	for _, marker := range o.Markers {
		if strings.Contains(text, marker) && !holdsText(arguments, marker) {
			return marker
		}
	}
	return ""
}

// Marker returns a word that the server has not seen, and that is part of no other.
func (l *Lifecycle) Marker() string {
	t := l.tracker
	t.words++
	return t.scan.Marker() + probe.Letters(t.scan.Rand("sequence", strconv.Itoa(t.words)), 6)
}

// Arguments returns the creator's, with fresh markers.
func (l *Lifecycle) Arguments() any {
	arguments := l.base
	for _, field := range l.Texts {
		arguments = args.Set(arguments, field.Path, l.marked(field))
	}
	return arguments
}

// marked keeps what surrounds the scan's marker, such as a folder or a file's ending.
func (l *Lifecycle) marked(field args.Field) string {
	if text, old := fmt.Sprint(field.Value), l.tracker.scan.Marker(); strings.Contains(text, old) {
		return strings.Replace(text, old, l.Marker(), 1)
	}
	return l.Marker()
}

func (l *Lifecycle) caller(subject *probe.Subject) *invoke.Caller {
	if l.callers[subject] == nil {
		l.callers[subject] = invoke.NewCaller(l.tracker.scan, subject, timePart)
		l.callers[subject].Escaped = true
	}
	return l.callers[subject]
}

// Create calls the creator. The object is nil if that fails.
func (l *Lifecycle) Create(ctx context.Context, probeName string, arguments any) (*Object, *client.Reply) {
	reply := l.caller(l.Creator).Call(ctx, probeName, arguments)
	return l.ObjectOf(arguments, reply), reply
}

// ObjectOf returns what a call of the creator has made, or nil.
func (l *Lifecycle) ObjectOf(arguments any, reply *client.Reply) *Object {
	if !reply.OK() {
		return nil
	}
	marker := l.tracker.scan.Marker()
	object := &Object{handles: handlesOf(arguments, reply.Result, marker)}
	for _, field := range l.Texts {
		value, _ := args.Get(arguments, field.Path)
		if _, rest, marked := strings.Cut(fmt.Sprint(value), marker); marked && len(rest) >= 6 {
			object.Markers = append(object.Markers, marker+rest[:6])
		}
	}
	return object
}

// Arguments returns those of a call on the object, unless the object lacks a handle that it needs.
func (u *Use) Arguments(object *Object) (arguments any, complete bool) {
	arguments = u.base
	for _, in := range u.inputs {
		value, found := object.handles.at(in.source)
		if !found {
			return nil, false
		}
		switch text := fmt.Sprint(value); in.field.Shape.Type() {
		case "string":
			value = text
		case "integer", "number":
			if _, err := strconv.ParseUint(text, 10, 64); err != nil {
				return nil, false
			}
			value = json.Number(text)
		}
		arguments = args.Set(arguments, in.field.Path, value)
	}
	return arguments, true
}

// Marked returns the arguments of a change with the marker in every text that does not name the object.
func (l *Lifecycle) Marked(use *Use, object *Object, marker string) (arguments any, marked bool) {
	arguments, complete := use.Arguments(object)
	if !complete {
		return nil, false
	}
	fields, _ := l.caller(use.Subject).Fields(arguments)
	for _, field := range fields {
		_, hasParent := args.Get(arguments, field.Path[:len(field.Path)-1])
		if hasParent && (isContent(field) || takesText(field)) && !slices.ContainsFunc(use.inputs, func(in input) bool { return slices.Equal(in.field.Path, field.Path) }) {
			arguments, marked = args.Set(arguments, field.Path, marker), true
		}
	}
	return arguments, marked
}

// takesText reports whether a field takes a marker, by its schema and its name.
func takesText(field args.Field) bool {
	const markerLength = 18
	return args.TypeOf(field.Value) == "string" && field.Role == args.Plain && len(field.Shape.Choices()) == 0 &&
		!field.Shape.Get("pattern").Exists() && !field.Shape.Get("format").Exists() && field.Shape.Count("maxLength", markerLength) >= markerLength &&
		strings.Contains(fmt.Sprint(field.Value), "mcpvigil")
}

// Call makes a use of the object.
func (l *Lifecycle) Call(ctx context.Context, probeName string, use *Use, object *Object) (arguments any, reply *client.Reply) {
	arguments, complete := use.Arguments(object)
	if !complete {
		return nil, client.Failed(fmt.Errorf("%w: %s gave no id for it", probe.ErrWithheld, l.Creator.Name))
	}
	return arguments, l.caller(use.Subject).Call(ctx, probeName, arguments)
}

// Deleter returns the use that deletes an object, or nil.
func (l *Lifecycle) Deleter() *Use {
	if at := slices.IndexFunc(l.Uses, func(use *Use) bool { return use.Effect == Deletes }); at >= 0 {
		return l.Uses[at]
	}
	return nil
}

// Delete removes an object, if a tool can and the object is surely the scan's.
func (l *Lifecycle) Delete(ctx context.Context, object *Object) (deleted bool) {
	if use := l.Deleter(); use != nil && l.isOwn(use, object.handles, len(object.Markers) > 0) {
		_, reply := l.Call(ctx, "sequences/delete", use, object)
		return reply.OK()
	}
	return false
}

// Forget notes that a call which the scan's own user did not make has deleted an object.
func (l *Lifecycle) Forget(use *Use, arguments any) {
	if use.Effect == Deletes {
		l.tracker.keep(write{tool: use.Subject, arguments: arguments})
	}
}

// isOwn reports whether the handles that a use takes can name only what the scan has made.
func (l *Lifecycle) isOwn(use *Use, of handles, marked bool) bool {
	return !slices.ContainsFunc(use.inputs, func(in input) bool {
		value, found := of.at(in.source)
		return !found || strings.Contains(fmt.Sprint(value), "..") || (!marked && !l.alwaysNew)
	})
}
