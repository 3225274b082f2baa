package screen

import (
	"encoding/json"
	"mime"
	"net/http"
	"regexp"
	"strings"

	"github.com/mcpvigil/mcpvigil/internal/mcp/header"
	"github.com/mcpvigil/mcpvigil/proxy/internal/pairing"
)

// ToolGate is a Gate that does nothing but refuse and hide tools. What it
// cannot read exactly passes unchanged, unless that may call such a tool.
type ToolGate interface {
	Gate
	BlocksTools() bool
}

// maxToken is far more than a tool's name needs, even in escapes.
const maxToken = 4 << 10

// asciiBased matches the charsets in which CallFinder can read a name.
var asciiBased = regexp.MustCompile(`(?i)^(utf-?(8|16|32)(le|be)?|(us-)?ascii|iso-?8859-\d+|latin-?\d|(windows-|cp)125\d)$`)

// CallFinder puts the tool names in a client's message to a gate as the bytes
// go by. It keeps no message, and needs no valid JSON.
type CallFinder struct {
	Gate ToolGate
	// anyDepth takes every member called name for the tool's, where nesting cannot be trusted.
	anyDepth bool

	inString, escaped bool
	token             []byte // the latest string, as written
	depth             int    // of objects: 1 in a message, 2 in its params
	member            string // "name" or "method" while in such a member's value
	arrays            int    // open in that value; JavaScript takes ["a"] for "a"
}

// Headers refuses a request whose header names a blocked tool, or whose charset could hide one.
func (c *CallFinder) Headers(h http.Header) (err error) {
	defer failClosed(&err)
	for _, contentType := range h["Content-Type"] {
		if _, parameters, _ := mime.ParseMediaType(contentType); !asciiBased.MatchString(parameters["charset"]) {
			if err := checkCharset(http.Header{"Content-Type": {contentType}}); err != nil {
				return err
			}
		}
	}
	for _, name := range h[header.Name] {
		text, _ := header.Decode(name)
		if err := c.Gate.Admit("tools/call", text); err != nil {
			return err
		}
	}
	return nil
}

// Scan takes the next bytes. After an error they must not be forwarded, which
// leaves the server without the end of the name.
func (c *CallFinder) Scan(chunk []byte) (err error) {
	defer failClosed(&err)
	for _, b := range chunk {
		switch {
		case b == 0: // the other bytes of UTF-16 and UTF-32
		case !c.inString:
			c.structure(b)
		case b == '\r' || b == '\n':
			c.inString = false // some readers start a new message here
		case b == '"' && !c.escaped:
			c.inString = false
			if err := c.admit(); err != nil {
				return err
			}
		default:
			if c.escaped = b == '\\' && !c.escaped; len(c.token) < maxToken {
				c.token = append(c.token, b)
			}
		}
	}
	return nil
}

func (c *CallFinder) structure(b byte) {
	switch b {
	case '"':
		c.inString, c.escaped, c.token = true, false, c.token[:0]
	case '{':
		c.depth, c.member = c.depth+1, ""
	case '}':
		c.depth, c.member = max(c.depth-1, 0), ""
	case '[':
		c.arrays++
	case ']':
		c.arrays--
	case ',':
		if c.arrays <= 0 {
			c.member = ""
		}
	case ':':
		switch c.member, c.arrays = "", 0; {
		case (c.depth == 2 || c.anyDepth) && alike(c.text(), "name"):
			c.member = "name"
		case c.depth == 1 && alike(c.text(), "method"):
			c.member = "method"
		}
	}
}

func (c *CallFinder) text() string {
	text := string(c.token)
	if strings.Contains(text, `\`) {
		_ = json.Unmarshal([]byte(`"`+text+`"`), &text) // a broken escape stays as it is written
	}
	text, _, _ = strings.Cut(text, "\x00")
	return text
}

func (c *CallFinder) admit() error {
	switch {
	case c.member == "name":
		return c.Gate.Admit("tools/call", c.text())
	case c.member == "method" && alike(c.text(), "tools/list"):
		return c.Gate.Admit("tools/list", "")
	}
	return nil
}

// sparesBlockedTools reports whether no reading of a frame calls a tool that the gate refuses.
func sparesBlockedTools(gate ToolGate, frame pairing.Frame, h http.Header) bool {
	finder := CallFinder{Gate: gate, anyDepth: true}
	return frame.Omitted == "" && finder.Headers(h) == nil && finder.Scan(frame.Raw) == nil
}
