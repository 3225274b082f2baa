package inputfile

import (
	"bytes"
	"crypto/sha256"
	"fmt"

	"github.com/mcpvigil/mcpvigil/internal/base/textfile"
	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
)

// maxDepth is far past what any rule reads, and short of what the parser refuses.
const maxDepth = 2000

func skipSpace(text []byte, offset int) int {
	return len(text) - len(bytes.TrimLeft(text[offset:], " \t\r\n"))
}

// valueEnd finds where the object or array at start ends, or else returns the
// end of the text, for the parser to find fault with. It replaces what is
// nested too deeply, so that one hostile tool does not hide the rest.
func valueEnd(text []byte, start int) (end int, flattened bool) {
	if text[start] != '{' && text[start] != '[' {
		return len(text), false
	}
	depth, quoted, tooDeepFrom := 0, false, 0
	for i := start; i < len(text); i++ {
		switch c := text[i]; {
		case c == '"':
			quoted = !quoted
		case quoted && c == '\\':
			i++
		case quoted:
		case c == '{' || c == '[':
			if depth++; depth == maxDepth {
				tooDeepFrom = i + 1
			}
		case c == '}' || c == ']':
			if depth == maxDepth && i-tooDeepFrom >= digestRoom {
				digest(text[tooDeepFrom:i], c == '}')
				flattened = true
			}
			if depth--; depth == 0 {
				return i + 1, flattened
			}
		}
	}
	return len(text), flattened
}

const digestRoom = 32

// digest leaves a hash as a container's only content, so that a change is still seen.
func digest(content []byte, object bool) {
	hash := fmt.Sprintf(`"%.8x"`, sha256.Sum256(content))
	if object {
		hash += ":0"
	}
	textfile.Blank(content)
	copy(content, hash)
}

// blankFraming leaves only the JSON of a reply that curl saved as it came: with
// its HTTP head, or as server-sent events.
func blankFraming(text []byte) {
	inHead := bytes.HasPrefix(text, []byte("HTTP/"))
	if first := text[skipSpace(text, 0):]; !inHead && wire.EventFraming(first[:min(len(first), len("retry:"))]) == 0 {
		return
	}
	for line := range bytes.Lines(text) {
		if inHead {
			inHead = len(bytes.TrimSpace(line)) > 0
			textfile.Blank(line)
		} else {
			textfile.Blank(line[:wire.EventFraming(line)])
		}
	}
}

// explain names the usual causes of a syntax error in a file that was edited by hand.
func explain(text []byte, offset int, reason string) string {
	offset = min(offset, len(text))
	rest := text[skipSpace(text, offset):]
	starts := func(prefix string) bool { return bytes.HasPrefix(rest, []byte(prefix)) }
	switch {
	case starts("//"), starts("/*"), starts("#"):
		return "JSON has no comments; remove this one"
	case starts("```"):
		return "remove the Markdown fence around it"
	case starts("'"), starts("“"):
		return `strings need straight double quotes (")`
	case starts(",") && bytes.ContainsAny(rest[skipSpace(rest, 1):min(len(rest), skipSpace(rest, 1)+1)], "]}"):
		return "remove the comma after the last item"
	case len(rest) == 0:
		return reason + "; was the file cut short?"
	}
	return reason
}
