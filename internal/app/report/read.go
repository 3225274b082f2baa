package report

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/mcpvigil/mcpvigil/internal/base/text"
	"github.com/mcpvigil/mcpvigil/internal/base/textfile"
	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
	"github.com/mcpvigil/mcpvigil/record"
)

// Read reads a result that was saved as JSON, from standard input for "-".
func Read(path string) (*record.Result, error) {
	path, saved, err := textfile.ReadInput(path)
	if err != nil {
		return nil, err
	}
	text, err := textfile.Decode(saved)
	if err != nil {
		return nil, fmt.Errorf("%s:%w", path, err)
	}
	result, offset, err := decode(text)
	if err != nil {
		line, column := textfile.Position(text, offset)
		return nil, fmt.Errorf("%s:%d:%d: %w", path, line, column, err)
	}
	return result, nil
}

const howToSave = "save one with --format json"

// decode returns the offset of the fault with an error.
func decode(text []byte) (*record.Result, int, error) {
	if strings.TrimSpace(string(text)) == "" {
		return nil, 0, errors.New("the file is empty, not a result; " + howToSave)
	}
	root, err := wire.Parse(text)
	if broken, found := errors.AsType[*wire.SyntaxError](err); found {
		return nil, broken.Offset, fmt.Errorf("the result is damaged or not JSON: %s; %s", broken.Reason, howToSave)
	} else if err != nil {
		return nil, 0, err
	}
	if scanned := root.Get("result"); scanned.Get("schema_version").Exists() {
		root = scanned // a scan as the admin API returns it
	}

	version, isNumber := root.Get("schema_version").Int()
	switch {
	case !isNumber || version < 1:
		return nil, 0, errors.New("this is not a result of mcpvigil, as it has no valid schema_version; " + howToSave)
	case version > record.SchemaVersion:
		return nil, root.Get("schema_version").Offset(), fmt.Errorf(
			"schema_version %d is from a newer mcpvigil, and this one reads up to %d; upgrade it", version, record.SchemaVersion)
	case root.Get("findings").Kind() != wire.Array:
		return nil, 0, errors.New("this is not a whole result, as it has no list of findings; " + howToSave)
	}

	result := new(record.Result)
	if err := json.Unmarshal(root.Raw(), result); err != nil {
		if mistyped, found := errors.AsType[*json.UnmarshalTypeError](err); found {
			return nil, root.Offset() + int(mistyped.Offset), fmt.Errorf("the result is damaged: %s cannot be a %s", mistyped.Field, mistyped.Value)
		}
		if bad, found := errors.AsType[*time.ParseError](err); found {
			return nil, max(bytes.Index(text, []byte(`"`+bad.Value+`"`)), 0), fmt.Errorf("the result is damaged: %q is not an RFC 3339 time", bad.Value)
		}
		return nil, 0, fmt.Errorf("the result is damaged: %w", err)
	}
	if at, err := validate(root); err != nil {
		return nil, at.Offset(), fmt.Errorf("the result is damaged: %s %w", at.Pointer(), err)
	}
	return result, 0, nil
}

// enumField is a member whose value decides a verdict or a level.
type enumField struct {
	name    string
	choices []string // "" allows it to be absent; none allows any text
}

var (
	findingFields = []enumField{
		{"id", nil},
		{"rule", nil},
		{"severity", []string{"info", "low", "medium", "high", "critical"}},
		{"confidence", []string{"possible", "likely", "confirmed"}},
		{"level", []string{"MUST", "SHOULD", "MAY", ""}},
		{"fault", []string{"server", "client", ""}},
		{"state", []string{"open", "resolved", "expired", ""}},
	}
	checkFields    = []enumField{{"rule", nil}, {"status", []string{"passed", "failed", "not-applicable", "not-reached"}}}
	coverageFields = []enumField{{"status", []string{"reached", "not-reached", "not-allowed"}}}
)

// validate refuses what would otherwise be read as harmless, such as a misspelt severity.
func validate(root wire.Value) (wire.Value, error) {
	for _, list := range []struct {
		items  wire.Value
		fields []enumField
	}{
		{root.Get("findings"), findingFields},
		{root.Get("checks"), checkFields},
		{root.Get("coverage").Get("tools"), coverageFields},
	} {
		for item := range list.items.Items() {
			for _, w := range list.fields {
				switch given := item.Get(w.name).Text(); {
				case slices.Contains(w.choices, given):
				case given == "":
					return item, fmt.Errorf("has no %s", w.name)
				case w.choices != nil:
					return item.Get(w.name), fmt.Errorf("is %q; %s", given, text.Hint(given, w.choices))
				}
			}
		}
	}
	return wire.Value{}, nil
}
