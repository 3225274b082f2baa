// Package yamlfile decodes YAML strictly, with errors that give the file, the
// line and a suggestion.
package yamlfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"reflect"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"
)

// File is a decoded file. It remembers the line of each key.
type File struct {
	name     string
	lines    map[string]int
	pasted   map[string]int // the line of each value that begins or ends with a no-break space
	problems []error
	visited  int
	expand   func(key, text string) (string, error)
}

var libraryPrefix = regexp.MustCompile(`^yaml: (?:line (\d+): )?`)

// Decode fills the struct that into points to, and leaves alone what the text
// does not set. Every scalar passes through expand with its dotted key, unless that is nil.
func Decode(name string, text []byte, into any, expand func(key, text string) (string, error)) (*File, error) {
	file := &File{name: name, lines: map[string]int{}, pasted: map[string]int{}, expand: expand}
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	for filled := false; ; {
		var document yaml.Node
		err := decoder.Decode(&document)
		if errors.Is(err, io.EOF) {
			return file, errors.Join(file.problems...)
		}
		if err != nil {
			return nil, syntaxError(name, text, err)
		}
		root := document.Content[0]
		if root.Tag == "!!null" {
			continue
		}
		if filled {
			return nil, fmt.Errorf("%s:%d: a second YAML document begins here; keep everything in one", name, root.Line)
		}
		filled = true
		file.decode(root, reflect.ValueOf(into).Elem(), "")
	}
}

// noBreakSpace comes with text that is pasted from a page or a chat.
const noBreakSpace = "\u00a0"

func noBreakHint(line int) string {
	return fmt.Sprintf("line %d has a no-break space (U+00A0), which YAML does not take for a space", line)
}

func syntaxError(name string, text []byte, err error) error {
	line, reason := "1", err.Error()
	if match := libraryPrefix.FindStringSubmatch(reason); match != nil {
		if reason = reason[len(match[0]):]; match[1] != "" {
			line = match[1]
		}
	}
	switch before, _, pasted := bytes.Cut(text, []byte(noBreakSpace)); {
	case bytes.HasPrefix(bytes.TrimSpace(text), []byte("```")):
		reason += "; remove the ``` lines around the text"
	case pasted:
		reason += "; " + noBreakHint(1+bytes.Count(before, []byte("\n")))
	case strings.Contains(reason, "cannot start any token"):
		reason += "; indent with spaces rather than tabs, and quote a value that starts with @, ` or %"
	}
	return fmt.Errorf("%s:%s: %s", name, line, reason)
}

// Locate puts the Place of a key in front of err.
func (f *File) Locate(key string, err error) error {
	if line, found := f.pasted[key]; found {
		err = fmt.Errorf("%w; %s", err, noBreakHint(line))
	}
	return fmt.Errorf("%s: %w", f.Place(key), err)
}

// Place returns the file and the line of a dotted key. A key that the file
// lacks gets the line of its nearest parent.
func (f *File) Place(key string) string {
	for {
		if line, found := f.lines[key]; found {
			return fmt.Sprintf("%s:%d", f.name, line)
		}
		dot := strings.LastIndexByte(key, '.')
		if dot < 0 {
			return f.name
		}
		key = key[:dot]
	}
}
