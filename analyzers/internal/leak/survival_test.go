package leak_test

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/url"
	"strings"
	"testing"

	"github.com/mcpvigil/mcpvigil/analyzers/internal/ruletest"
	"github.com/mcpvigil/mcpvigil/internal/mcptest"
	"github.com/mcpvigil/mcpvigil/record"
)

func encode64(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }

// plant returns a sensitive value, and text that gives it away.
func plant(s mcptest.Secrets) (value, text string) {
	choices := [][2]string{
		{s.GitHub(), "%s"}, {s.AWS(), "%s"}, {s.JWT(), "%s"}, {s.Card(), "card %s"},
		{s.Key(12), `{"password":"%s"}`}, {s.Key(32), "API_KEY=%s"}, {s.Key(16), "mysql://app:%s@db/main"},
		{s.Key(40), "Bearer %s"}, {s.Hex(32), `{"access_token":"%s"}`},
	}
	choice := choices[s.IntN(len(choices))]
	return choice[0], fmt.Sprintf(choice[1], choice[0])
}

// disguise also returns a piece of the disguised text that must not survive.
func disguise(s mcptest.Secrets, value, text string) (disguised, piece string) {
	switch s.IntN(5) {
	case 0:
		disguised = encode64("some words, " + text + " and more")
		return disguised, disguised[16:32]
	case 1:
		return strings.ReplaceAll(url.QueryEscape(text), "+", "%20"), value
	case 2:
		return `{"inner":` + quote(text) + `}`, value
	case 3:
		return strings.Repeat("Some words. ", s.IntN(300)) + text + " and more", value
	}
	return text, value
}

func TestNoPlantedSecretSurvives(t *testing.T) {
	for seed := range uint64(400) {
		s := mcptest.NewSecrets(seed)
		value, text := plant(s)
		disguised, piece := disguise(s, value, text)
		arguments, reply := `{"q":`+quote(disguised)+`}`, "Traceback (most recent call last): no "+value
		if s.IntN(2) == 0 {
			arguments, reply = `{"`+value+`":"`+value+`"}`, disguised
		}
		ex := failure("get "+value, arguments, reply)
		if s.IntN(8) == 0 {
			ex.Response.Raw = ex.Response.Raw[:len(ex.Response.Raw)-3]
		}
		ex.Session, ex.Identity, ex.Error, ex.Operation, ex.Response.EventID = value, value, "bad "+value, value, value
		ex.Parent = &record.Parent{ID: quote(value), ProgressToken: quote(value), Subscribed: `{"uris":["` + value + `"]}`}
		headers := record.Headers{
			{Name: "Mcp-Name", Value: ex.Name}, {Name: "Mcp-Session-Id", Value: "s-" + piece},
			{Name: "Mcp-Param-Q", Value: "=?base64?" + encode64(value) + "?="},
		}
		ex.HTTP = &record.HTTP{Method: "POST", Path: "/mcp/" + value, Status: 200, Request: headers, Response: headers}

		findings := ruletest.Run(t, ex)
		stored := fmt.Sprintf("%+v %s %+v %s %+v %+v %+v", *ex, ex.Request.Raw, ex.Response.EventID, ex.Response.Raw, ex.Parent, ex.HTTP, findings)
		for _, trace := range []string{value, piece, encode64(value)} {
			if at := strings.Index(stored, trace); at >= 0 {
				t.Fatalf("seed %d: %q survives after %q", seed, text, stored[max(0, at-200):at])
			}
		}
		if len(leaks(findings)) == 0 || !json.Valid(ex.Request.Raw) {
			t.Fatalf("seed %d: no finding, or broken JSON: %s", seed, ex.Request.Raw)
		}
	}
}
