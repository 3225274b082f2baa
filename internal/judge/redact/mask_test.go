package redact

import (
	"slices"
	"strings"
	"testing"
)

func TestURL(t *testing.T) {
	for address, want := range map[string]string{
		"http://127.0.0.1:8080/mcp":                   "http://127.0.0.1:8080/mcp",
		"https://host/@scope/mcp":                     "https://host/@scope/mcp",
		"http://host:80/mcp?access_token=abc&debug#x": "http://host:80/mcp?access_token=***&debug#***",
		"https://ann:p@ss/w#rd@host/mcp":              "https://***@host/mcp",
		"https://ann@host/%zz?a=b@c":                  "https://***@host/%zz?a=***",
		"ann:pw@host/mcp":                             "***@host/mcp",
		"/messages?sessionId=1":                       "/messages?sessionId=***",
		"https://host/s/" + fake.Key(32) + "/mcp":     "https://host/s/***/mcp",
	} {
		if got := URL(address); got != want || URL(got) != got {
			t.Errorf("URL(%q) = %q, want %q", address, got, want)
		}
	}
}

func TestCommand(t *testing.T) {
	for line, want := range map[string]string{
		"npx|-y|@scope/server@1.2.3|--max-tokens|100|/srv": "npx|-y|@scope/server@1.2.3|--max-tokens|100|/srv",
		"x|--access-token|abc|--api-key=def|--auth|--v":    "x|--access-token|***|--api-key=***|--auth|--v",
		"x|-e|DB_PASSWORD=a b|--env=API_TOKEN=c":           "x|-e|DB_PASSWORD=***|--env=API_TOKEN=***",
		"x|--header|Authorization: Bearer a":               "x|--header|Authorization:***",
		"x|postgres://app:pw@db/main|--url=http://h?k=v":   "x|postgres://***@db/main|--url=http://h?k=***",
		"sh|-c|run " + fake.GitHub():                       "sh|-c|run ***",
	} {
		if got := Command(strings.Split(line, "|")); !slices.Equal(got, strings.Split(want, "|")) {
			t.Errorf("%s became %q", line, got)
		}
	}
}
