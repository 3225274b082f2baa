package report

import (
	"bytes"
	"fmt"
	"io"
	"reflect"
	"regexp"

	"github.com/mcpvigil/mcpvigil/internal/base/text"
)

// inert returns a deep copy in which every string is printable. It works by
// reflection so that no field, present or future, can be forgotten.
func inert[T any](value T) T {
	makePrintable(reflect.ValueOf(&value).Elem(), text.Line)
	return value
}

func makePrintable(value reflect.Value, escape func(string) string) {
	switch value.Kind() {
	case reflect.String:
		value.SetString(escape(value.String()))
	case reflect.Pointer:
		if !value.IsNil() {
			duplicate := reflect.New(value.Type().Elem())
			duplicate.Elem().Set(value.Elem())
			value.Set(duplicate)
			makePrintable(value.Elem(), escape)
		}
	case reflect.Slice:
		if !value.IsNil() {
			value.Set(reflect.AppendSlice(reflect.MakeSlice(value.Type(), 0, value.Len()), value))
		}
		for i := range value.Len() {
			makePrintable(value.Index(i), escape)
		}
	case reflect.Struct:
		for field, member := range value.Fields() {
			if field.Name == "Evidence" || field.Name == "Reproduce" {
				makePrintable(member, text.Block)
			} else if field.IsExported() {
				makePrintable(member, text.Line)
			}
		}
	}
}

// escaper is a format's way of writing a character by its number.
type escaper func(c byte) []byte

func backslashEscape(c byte) []byte { return fmt.Appendf(nil, `\u%04x`, c) }
func entityEscape(c byte) []byte    { return fmt.Appendf(nil, "&#%d;", c) }

// CI runners obey "::name" at the start of a log line, and "##[name]",
// "##vso[name]" and "##teamcity[name]" anywhere in one.
var workflowCommand = regexp.MustCompile(`(?mi)^[\s\p{Z}]*::|##(?:vso|teamcity)?\[`)

// disarm escapes the last character of whatever begins a workflow command, as
// any format may be printed into a CI log.
func disarm(content []byte, escape escaper) []byte {
	if !bytes.Contains(content, []byte("::")) && !bytes.Contains(content, []byte("##")) {
		return content
	}
	return workflowCommand.ReplaceAllFunc(content, func(match []byte) []byte {
		last := len(match) - 1
		return append(match[:last:last], escape(match[last])...)
	})
}

// Printable is text.Block that also disarms workflow commands.
func Printable(captured string) string {
	return string(disarm([]byte(text.Block(captured)), backslashEscape))
}

// Disarming returns a writer that disarms workflow commands, with escapes that
// JSON reads back. It holds a line until its end, or until Close.
func Disarming(w io.Writer) io.WriteCloser { return &disarmingWriter{to: w} }

type disarmingWriter struct {
	to   io.Writer
	held []byte
}

func (d *disarmingWriter) Write(p []byte) (int, error) {
	end := bytes.LastIndexByte(p, '\n') + 1
	if end > 0 {
		d.held = append(d.held, p[:end]...)
		if err := d.Close(); err != nil {
			return 0, err
		}
	}
	d.held = append(d.held, p[end:]...)
	return len(p), nil
}

func (d *disarmingWriter) Close() error {
	if len(d.held) == 0 {
		return nil
	}
	_, err := d.to.Write(disarm(d.held, backslashEscape))
	d.held = d.held[:0]
	return err
}
