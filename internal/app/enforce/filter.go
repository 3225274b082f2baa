package enforce

import (
	"bytes"
	"errors"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcpvigil/mcpvigil/internal/judge/baseline"
	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
	"github.com/mcpvigil/mcpvigil/record"
)

// filter takes what is blocked out of a response that lists definitions.
func (g *gate) filter(response wire.Value, sections []baseline.Section, answers *record.Exchange) (message []byte, err error) {
	message, result := response.Raw(), response.Get("result")
	var view baseline.View
	if answers != nil {
		if answers.Method == "initialize" {
			answers.Revision = record.Revision(result.Get("protocolVersion").Text())
		}
		view = baseline.NewView(answers.Revision, "", "")
	}
	var defined []baseline.Definition
	if g.guard != nil {
		if defined, err = g.guard.learn(sections[0], answers, result); err != nil {
			return nil, err
		}
		defer g.guard.blocks.save()
	}
	for _, section := range sections {
		filtered := message
		switch {
		case section.Kind != record.KindServer:
			filtered, err = g.filterList(message, result.Get(section.Member), section, defined, view)
		case g.guard != nil:
			filtered, err = g.filterServer(message, result, view)
		}
		if err != nil {
			return nil, err
		}
		if bytes.Equal(filtered, message) {
			continue
		}
		message, result = filtered, resultOf(filtered)
		// A client must not cache what an approval can change at any moment.
		if ttl := result.Get("ttlMs"); ttl.Exists() {
			message = replace(message, ttl, "0")
			result = resultOf(message)
		}
	}
	return message, nil
}

func resultOf(message []byte) wire.Value {
	root, _ := wire.Parse(message) // it was JSON, and splicing keeps it so
	return root.Get("result")
}

// filterList takes in defined the list's items as learn returned them, if it did.
func (g *gate) filterList(message []byte, list wire.Value, section baseline.Section, defined []baseline.Definition, view baseline.View) ([]byte, error) {
	switch isTools := section.Kind == record.KindTool; {
	case !list.Given() || (!isTools && g.guard == nil):
		return message, nil
	case list.Kind() != wire.Array:
		return nil, errors.New("its list is not an array")
	case isTools && g.guard != nil && g.guard.lacksBaseline(record.KindTool):
		return nil, errNoBaseline
	}
	// Of two definitions under one name, a call could mean either.
	blocked := map[string]bool{}
	for item := range list.Items() {
		name := item.Get(section.Name).Text()
		var def baseline.Definition
		if len(defined) > 0 {
			def, defined = defined[0], defined[1:]
		}
		blocked[name] = blocked[name] || g.hides(section, name, item, def, view)
	}
	var kept [][]byte
	for item := range list.Items() {
		if !blocked[item.Get(section.Name).Text()] {
			kept = append(kept, item.Raw())
		}
	}
	if len(kept) == list.Len() {
		return message, nil
	}
	return replace(message, list, "["+string(bytes.Join(kept, []byte(",")))+"]"), nil
}

func (g *gate) hides(section baseline.Section, name string, item wire.Value, def baseline.Definition, view baseline.View) bool {
	isTool := section.Kind == record.KindTool
	switch {
	case isTool && !g.lists.allow(name):
		return true
	case g.guard == nil:
		return isAmbiguous(item)
	case isTool:
		if def.JSON == nil {
			def = baseline.Define(record.KindTool, item)
		}
		return g.guard.listTool(name, item, def, view) != nil
	}
	if def.JSON == nil {
		def = baseline.Define(section.Kind, item)
	}
	if g.guard.tracker.Rejected(def) {
		return true
	}
	return g.guard.poisonIn(section.Kind, name, item).check(g.guard, section.Kind, name) != nil || isAmbiguous(item)
}

// isAmbiguous reports whether a client could read another definition than we
// do: the baseline keeps one of two equal keys, and Go ignores their case.
func isAmbiguous(definition wire.Value) bool {
	for member := range definition.Members() {
		if strings.EqualFold(member.Text(), "name") && !member.Is("name") {
			return true
		}
	}
	return !jsontext.Value(definition.Raw()).IsValid(jsontext.AllowInvalidUTF8(true))
}

// filterServer empties the texts of an initialize or discover result that are
// poisoned, and its instructions if they are not the approved ones.
func (g *gate) filterServer(message []byte, result wire.Value, view baseline.View) ([]byte, error) {
	const maxPlaces = 8
	s := g.guard
	if instructions := result.Get("instructions"); instructions.Given() && s.instructionsDiffer(result, view) {
		s.logBlock(record.KindServer, "instructions", result.Raw(), errChanged, "")
		message = replace(message, instructions, `""`)
	}
	if s.poisonIn(record.KindServer, "", result).check(s, record.KindServer, "") == nil && !isAmbiguous(result) {
		return message, nil
	}
	for range maxPlaces {
		result = resultOf(message)
		found := s.poison.judge(record.KindServer, result)
		if found.clean() && !isAmbiguous(result) {
			return message, nil
		}
		place := valueAt(result, found.Pointer)
		if found.Unjudged {
			place = result.Get("instructions")
		}
		if place.Kind() != wire.String {
			break
		}
		message = replace(message, place, `""`)
	}
	return nil, errors.New("the server's description of itself is poisoned or ambiguous")
}

// valueAt follows a JSON pointer.
func valueAt(value wire.Value, pointer string) wire.Value {
	for token := range jsontext.Pointer(pointer).Tokens() {
		next := value.Get(token)
		for item := range value.Items() {
			if strings.HasSuffix(item.Pointer(), "/"+token) {
				next = item
				break
			}
		}
		value = next
	}
	return value
}

func replace(message []byte, value wire.Value, with string) []byte {
	return slices.Concat(message[:value.Offset()], []byte(with), message[value.Offset()+len(value.Raw()):])
}
