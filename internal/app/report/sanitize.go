package report

import (
	"bytes"
	"fmt"
	"io"
	"reflect"
	"regexp"

	"github.com/mcpvigil/mcpvigil/internal/base/text"
)

// sanitized returns a deep copy in which every string is printable. It works by
// reflection so that no field, present or future, can be forgotten.
func sanitized[T any](value T) T {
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
			if field.Name == "Evidence" || field.Name == "Reproduce" || field.Name == "Before" || field.Name == "After" {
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

// escapeCommands escapes the last character of whatever begins a workflow command, as
// any format may be printed into a CI log.
func escapeCommands(content []byte, escape escaper) []byte {
	if !bytes.Contains(content, []byte("::")) && !bytes.Contains(content, []byte("##")) {
		return content
	}
	return workflowCommand.ReplaceAllFunc(content, func(match []byte) []byte {
		last := len(match) - 1
		return append(match[:last:last], escape(match[last])...)
	})
}

// Printable is text.Block that also escapes workflow commands.
func Printable(captured string) string {
	return string(escapeCommands([]byte(text.Block(captured)), backslashEscape))
}

// Disarming returns a writer that escapes workflow commands, in a way that
// JSON reads back. It holds a line until its end, or until Close.
func Disarming(w io.Writer) io.WriteCloser { return &escapingWriter{to: w} }

type escapingWriter struct {
	to   io.Writer
	held []byte
}

func (d *escapingWriter) Write(p []byte) (int, error) {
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

func (d *escapingWriter) Close() error {
	if len(d.held) == 0 {
		return nil
	}
	_, err := d.to.Write(escapeCommands(d.held, backslashEscape))
	d.held = d.held[:0]
	return err
}
