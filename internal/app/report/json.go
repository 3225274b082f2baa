package report

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"unicode/utf16"

	"github.com/mcpvigil/mcpvigil/internal/base/text"
	"github.com/mcpvigil/mcpvigil/record"
)

// WriteJSON writes any value as indented JSON that is safe on a terminal and in a CI log.
func WriteJSON(w io.Writer, value any) error {
	content, err := marshal(value)
	if err == nil {
		_, err = w.Write(escapeCommands(content, backslashEscape))
	}
	return err
}

func renderJSON(result *record.Result, _ Options) ([]byte, error) { return marshal(result) }

// marshal also escapes the hidden characters that encoding/json writes as they are.
func marshal(value any) ([]byte, error) {
	encoded, err := json.MarshalIndent(value, "", "  ")
	if err != nil {
		return nil, err
	}
	var out bytes.Buffer
	for _, r := range string(encoded) {
		if r < 0x7f || !text.Hidden(r) {
			out.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&out, `\u%04x`, unit)
		}
	}
	return append(out.Bytes(), '\n'), nil
}
