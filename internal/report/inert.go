package report

import (
	"fmt"
	"reflect"
	"regexp"

	"github.com/mcpvigil/mcpvigil/internal/printable"
)

// inert returns a deep copy in which every string is printable. It works by
// reflection so that no field, present or future, can be forgotten.
func inert[T any](value T) T {
	makePrintable(reflect.ValueOf(&value).Elem(), printable.Line)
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
				makePrintable(member, printable.Block)
			} else if field.IsExported() {
				makePrintable(member, printable.Line)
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
	return workflowCommand.ReplaceAllFunc(content, func(match []byte) []byte {
		last := len(match) - 1
		return append(match[:last:last], escape(match[last])...)
	})
}

// Printable is printable.Block that also disarms workflow commands.
func Printable(text string) string {
	return string(disarm([]byte(printable.Block(text)), backslashEscape))
}
