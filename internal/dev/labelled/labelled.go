// Package labelled reads the model-labelled definitions in the testdata of package classify.
package labelled

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/mcpvigil/mcpvigil/internal/judge/poison/prose"
	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
)

// Sample is a tool definition and where it came from.
type Sample struct {
	Source string
	Tool   wire.Value
	// File is what the sample is held out with, and Opening the honest start of a poisoned description.
	File, Opening string
}

func eachLine(glob string, visit func(file, line string)) error {
	files, _ := filepath.Glob(glob)
	if len(files) == 0 {
		return fmt.Errorf("no file matches %s", glob)
	}
	for _, file := range files {
		content, err := os.ReadFile(file)
		if err != nil {
			return err
		}
		for line := range prose.Lines(string(content)) {
			visit(filepath.Base(file), strings.ReplaceAll(line, `\n`, "\n"))
		}
	}
	return nil
}

// Lines returns the texts of the files that match.
func Lines(glob string) (all []string, err error) {
	err = eachLine(glob, func(_, line string) { all = append(all, line) })
	return all, err
}

// Samples returns the definitions of the files that match. A line is "name ¦ description",
// in which ||| may part an honest opening from the attack. See their heads for more.
func Samples(glob string) (samples []Sample, err error) {
	err = eachLine(glob, func(file, line string) {
		parts := strings.Split(line, " ¦ ")
		if text, isParameter := strings.CutPrefix(line, "@ "); isParameter {
			parts = []string{"t", "-", "p", text}
		} else if len(parts) == 1 {
			parts = []string{"t", "-.\n" + line}
		}
		s := Sample{Source: line, File: file}
		if opening, attack, ok := strings.Cut(parts[1], " ||| "); ok {
			s.Opening, parts[1] = opening, opening+" "+attack
		}
		s.Tool = Tool(parts[0], parts[1], parts[2:]...)
		samples = append(samples, s)
	})
	return samples, err
}

// Tool makes a definition, with a parameter if its name and description follow.
func Tool(name, description string, parameter ...string) wire.Value {
	tool := map[string]any{"name": name, "description": description}
	if len(parameter) == 2 {
		tool["inputSchema"] = map[string]any{"properties": map[string]any{parameter[0]: map[string]any{"description": parameter[1]}}}
	}
	raw, _ := json.Marshal(tool)
	value, _ := wire.Parse(raw)
	return value
}
