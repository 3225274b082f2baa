// Package wire reads MCP messages without changing them. Nothing here decodes
// through float64 or drops what it does not know, since those are the very
// faults that rules report.
package wire

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"sync"

	"github.com/go-json-experiment/json/jsontext"
)

// node is one JSON value or member name. The nodes of a document lie in
// source order, so a container's children follow it.
type node struct {
	start, end int32 // its bytes in the source
	next       int32 // the first node after it and its children
	kind       Kind
	escaped    bool // a string that holds a backslash
}

// Parser indexes JSON documents and reuses its memory, so a Value is valid
// until the next call of Parse. The zero Parser is ready.
type Parser struct {
	doc document
}

type document struct {
	raw   []byte
	nodes []node
}

// SyntaxError locates broken JSON.
type SyntaxError struct {
	Offset int
	Reason string
}

func (e *SyntaxError) Error() string { return fmt.Sprintf("%s at byte %d", e.Reason, e.Offset) }

// Parse indexes one JSON value. It accepts duplicate member names and invalid
// UTF-8, as most MCP peers do. The Value refers to raw, which must not change.
func Parse(raw []byte) (Value, error) { return new(Parser).Parse(raw) }

// Parse is the package's Parse on reused memory.
func (p *Parser) Parse(raw []byte) (Value, error) {
	if len(raw) > math.MaxInt32 {
		return Value{}, &SyntaxError{Reason: "document larger than 2 GiB"}
	}
	t, _ := tokenizers.Get().(*tokenizer)
	defer t.release()
	nodes, err := t.index(raw, p.doc.nodes[:0])
	p.doc = document{raw: raw, nodes: nodes}
	if err != nil {
		return Value{}, err
	}
	return Value{doc: &p.doc}, nil
}

type tokenizer struct {
	source  bytes.Buffer
	decoder jsontext.Decoder
	open    []int32
}

var (
	tokenizers = sync.Pool{New: func() any { return new(tokenizer) }}
	lenient    = []jsontext.Options{jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)}
)

func (t *tokenizer) release() {
	t.source = bytes.Buffer{}
	t.decoder.Reset(&t.source)
	tokenizers.Put(t)
}

func (t *tokenizer) index(raw []byte, nodes []node) ([]node, error) {
	t.source = *bytes.NewBuffer(raw)
	t.decoder.Reset(&t.source, lenient...)
	t.open = t.open[:0]
	for end := int32(0); ; {
		token, err := t.decoder.ReadToken()
		if err != nil {
			return nodes, syntaxError(err, len(raw))
		}
		start := end
		for separator[raw[start]] {
			start++
		}
		end = int32(t.decoder.InputOffset())
		count := int32(len(nodes))
		switch kind := Kind(token.Kind()); kind {
		case '}', ']':
			container := &nodes[t.open[len(t.open)-1]]
			container.end, container.next = end, count
			t.open = t.open[:len(t.open)-1]
		case Object, Array:
			t.open = append(t.open, count)
			nodes = append(nodes, node{start: start, kind: kind})
		default:
			escaped := kind == String && bytes.IndexByte(raw[start:end], '\\') >= 0
			if kind == 'f' {
				kind = Bool
			}
			nodes = append(nodes, node{start: start, end: end, next: count + 1, kind: kind, escaped: escaped})
		}
		if len(t.open) == 0 {
			if rest := bytes.TrimLeft(raw[end:], " \t\r\n"); len(rest) > 0 {
				return nodes, &SyntaxError{Offset: len(raw) - len(rest), Reason: "unexpected text after the JSON value"}
			}
			return nodes, nil
		}
	}
}

var separator = [256]bool{' ': true, '\t': true, '\r': true, '\n': true, ',': true, ':': true}

func syntaxError(err error, size int) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return &SyntaxError{Offset: size, Reason: "unexpected end of JSON"}
	}
	if syntactic, ok := errors.AsType[*jsontext.SyntacticError](err); ok && syntactic.Err != nil {
		return &SyntaxError{Offset: int(syntactic.ByteOffset), Reason: syntactic.Err.Error()}
	}
	return &SyntaxError{Reason: err.Error()}
}
