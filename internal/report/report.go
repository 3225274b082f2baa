// Package report writes a Result in the formats that people and programs read.
package report

import (
	"encoding/json"
	"io"

	"github.com/mcpvigil/mcpvigil/record"
)

// Format is one way of writing a result.
type Format struct {
	Name     string
	FileName string // its name in an output folder
	Write    func(io.Writer, *record.Result) error
}

// Formats lists the formats. The first is the default.
func Formats() []Format {
	return []Format{
		{"text", "report.txt", writeText},
		{"json", "result.json", writeJSON},
	}
}

func writeJSON(w io.Writer, result *record.Result) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(result)
}
