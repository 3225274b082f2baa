package inputfile

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
	"github.com/mcpvigil/mcpvigil/record"
)

// EachExchange is ReadTraffic for an export of any size: it holds one line at a
// time, and keeps the file's order. From the first line that is not one whole
// exchange, the rest is read at once. An error of use ends it.
func EachExchange(path string, use func(*record.Exchange) error) error {
	name, input := "stdin", os.Stdin
	if path != "-" {
		file, err := os.Open(path)
		if err != nil {
			return fmt.Errorf("%s: %w", path, errors.Unwrap(err))
		}
		defer file.Close()
		name, input = path, file
	}
	reader := bufio.NewReaderSize(transform.NewReader(input, unicode.BOMOverride(transform.Nop)), 64<<10)
	var parser wire.Parser
	for before := 0; ; before++ {
		line, readErr := reader.ReadBytes('\n')
		if readErr != nil && !errors.Is(readErr, io.EOF) {
			return fmt.Errorf("%s: %w", name, readErr)
		}
		if len(bytes.TrimSpace(line)) > 0 {
			one := File{text: line}
			value, err := parser.Parse(line)
			if err != nil || !utf8.Valid(line) || !isExchange(value) || isNewer(value) || one.addExchange(located{Value: value}) != nil {
				return eachRemaining(name, slices.Concat(bytes.Repeat([]byte("\n"), before), line), reader, use)
			}
			if err := use(one.Traffic[0].Exchange); err != nil {
				return err
			}
		}
		if readErr != nil {
			return nil
		}
	}
}

func eachRemaining(name string, start []byte, rest io.Reader, use func(*record.Exchange) error) error {
	content, err := io.ReadAll(io.MultiReader(bytes.NewReader(start), rest))
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	f, err := Decode(name, content)
	if errors.Is(err, errEmpty) {
		return nil
	} else if err != nil {
		return err
	}
	if !f.IsTraffic() {
		return fmt.Errorf("%s: this is not a traffic export; make one with `mcpvigil traffic --format jsonl --limit 0`", name)
	}
	for _, ex := range f.Traffic {
		if err := use(ex.Exchange); err != nil {
			return err
		}
	}
	return nil
}
