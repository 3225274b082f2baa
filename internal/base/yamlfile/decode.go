package yamlfile

import (
	"encoding"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/mcpvigil/mcpvigil/internal/base/span"
	"github.com/mcpvigil/mcpvigil/internal/base/text"
)

// maxNodes bounds what aliases and merges can multiply a small file into.
const maxNodes = 200_000

func (f *File) fail(node *yaml.Node, key string, err error) {
	if key != "" {
		err = fmt.Errorf("%s: %w", key, err)
	}
	if strings.Contains(node.Value, noBreakSpace) {
		err = fmt.Errorf("%w; %s", err, noBreakHint(node.Line))
	}
	f.problems = append(f.problems, fmt.Errorf("%s:%d: %w", f.name, node.Line, err))
}

// enter follows an alias and counts the node. It returns nil past maxNodes.
func (f *File) enter(node *yaml.Node) *yaml.Node {
	if f.visited++; f.visited == maxNodes {
		f.problems = nil
		f.fail(node, "", errors.New("aliases expand without end, or too far"))
	}
	if f.visited >= maxNodes {
		return nil
	}
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

func (f *File) decode(node *yaml.Node, into reflect.Value, key string) {
	if node = f.enter(node); node == nil || node.Tag == "!!null" {
		return
	}
	if into.Kind() == reflect.Pointer {
		into.Set(reflect.New(into.Type().Elem()))
		into = into.Elem()
	}
	_, isText := into.Addr().Interface().(encoding.TextUnmarshaler)
	switch kind := into.Kind(); {
	case kind == reflect.Interface:
		if err := node.Decode(into.Addr().Interface()); err != nil {
			f.fail(node, key, err)
		}
	case !isText && (kind == reflect.Struct || kind == reflect.Map):
		f.decodeMapping(node, into, key)
	case !isText && kind == reflect.Slice:
		f.decodeList(node, into, key)
	case node.Kind != yaml.ScalarNode:
		f.fail(node, key, errors.New("expected a single value"))
	default:
		if strings.Trim(node.Value, noBreakSpace) != node.Value {
			f.pasted[key] = node.Line
		}
		if err := f.decodeScalar(key, node.Value, into); err != nil {
			f.fail(node, key, err)
		}
	}
}

func (f *File) decodeList(node *yaml.Node, into reflect.Value, key string) {
	if node.Kind != yaml.SequenceNode {
		f.fail(node, key, errors.New("expected a list, such as [first, second]"))
		return
	}
	into.Set(reflect.MakeSlice(into.Type(), len(node.Content), len(node.Content)))
	for i, item := range node.Content {
		itemKey := join(key, strconv.Itoa(i))
		f.lines[itemKey] = item.Line
		f.decode(item, into.Index(i), itemKey)
	}
}

func (f *File) decodeMapping(node *yaml.Node, into reflect.Value, key string) {
	if node.Kind != yaml.MappingNode {
		f.fail(node, key, errors.New("expected keys with values, such as name: value"))
		return
	}
	f.decodeMerges(node, into, key)
	seen := map[string]int{}
	for pair := range slices.Chunk(node.Content, 2) {
		name, value := pair[0], pair[1]
		if name.Tag == "!!merge" {
			continue
		}
		if first, repeated := seen[name.Value]; repeated {
			f.fail(name, key, fmt.Errorf("%q is already set on line %d", name.Value, first))
			continue
		}
		seen[name.Value] = name.Line
		f.lines[join(key, name.Value)] = name.Line
		if into.Kind() == reflect.Map {
			f.decodeEntry(name.Value, value, into, key)
		} else {
			f.decodeField(name, value, into, key)
		}
	}
}

// decodeMerges applies "<<" first, so that the mapping's own keys win.
func (f *File) decodeMerges(node *yaml.Node, into reflect.Value, key string) {
	for pair := range slices.Chunk(node.Content, 2) {
		if pair[0].Tag != "!!merge" {
			continue
		}
		sources := []*yaml.Node{pair[1]}
		if pair[1].Kind == yaml.SequenceNode {
			sources = pair[1].Content
		}
		for _, source := range slices.Backward(sources) {
			f.decode(source, into, key)
		}
	}
}

func (f *File) decodeEntry(name string, value *yaml.Node, into reflect.Value, key string) {
	if into.IsNil() {
		into.Set(reflect.MakeMap(into.Type()))
	}
	entry := reflect.New(into.Type().Elem()).Elem()
	f.decode(value, entry, join(key, name))
	into.SetMapIndex(reflect.ValueOf(name).Convert(into.Type().Key()), entry)
}

func (f *File) decodeField(name, value *yaml.Node, into reflect.Value, key string) {
	var known []string
	for field, slot := range into.Fields() {
		tag, _, _ := strings.Cut(field.Tag.Get("yaml"), ",")
		if tag == "" || tag == "-" {
			continue
		}
		if tag == name.Value {
			f.decode(value, slot, join(key, tag))
			return
		}
		known = append(known, tag)
	}
	f.fail(name, key, fmt.Errorf("unknown key %q; %s", name.Value, text.Hint(name.Value, known)))
}

func (f *File) decodeScalar(key, text string, into reflect.Value) (err error) {
	if f.expand != nil {
		if text, err = f.expand(key, text); err != nil {
			return err
		}
	}
	switch target := into.Addr().Interface().(type) {
	case *time.Duration:
		*target, err = span.Parse(text)
		return err
	case encoding.TextUnmarshaler:
		return target.UnmarshalText([]byte(text))
	}
	if into.Kind() == reflect.String {
		into.SetString(text)
		return nil
	}
	plain := yaml.Node{Kind: yaml.ScalarNode, Value: text}
	isWhole := into.CanInt() || into.CanUint()
	switch {
	case plain.Decode(into.Addr().Interface()) == nil && (!isWhole || plain.ShortTag() == "!!int"):
		return nil
	case into.Kind() == reflect.Bool:
		return fmt.Errorf("%q is neither true nor false", text)
	case isWhole:
		return fmt.Errorf("%q is not a whole number in range", text)
	}
	return fmt.Errorf("%q is not a number", text)
}

func join(key, name string) string {
	if key == "" {
		return name
	}
	return key + "." + name
}
