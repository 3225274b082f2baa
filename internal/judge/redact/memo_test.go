package redact

import (
	"strconv"
	"strings"
	"testing"

	"github.com/mcpvigil/mcpvigil/internal/dev/mcptest"
)

func TestWhatOnlyResemblesCleanTextIsStillSearched(t *testing.T) {
	secret, redactor := mcptest.NewSecrets(5).AWS(), New([]byte("key"))
	document := func(note string) string {
		return `{"quoted":"\"","filler":"` + strings.Repeat("word ", 60) + `", "note": "` + note + `"}`
	}
	spaced := secret[:10] + " " + secret[10:]
	for _, message := range []string{
		`{"content":[{"text":` + strconv.Quote(document(spaced)) + `}],"structuredContent":` + document(secret) + `}`,
		`{"content":[{"text":` + strconv.Quote(document(secret)) + `}],"structuredContent":` + document(secret) + `}`,
		`[{"` + secret + `":1},{"` + secret + `":2}]`,
	} {
		if redacted, _ := redactor.Message([]byte(message)); strings.Contains(string(redacted), secret) {
			t.Errorf("the secret is left in %s", redacted)
		}
	}
}

func TestAnIntroductionThatWasCleanElsewhereIsStillSearched(t *testing.T) {
	token, redactor := mcptest.NewSecrets(5).AWS()[4:]+"x7Qm2Lp9Zr4Tb8Kd", New([]byte("key"))
	for _, holder := range []string{"cursor", "_meta"} {
		redacted, _ := redactor.Message([]byte(`{"` + holder + `":{"io.modelcontextprotocol/clientInfo":["--token","` + token + `"]}}`))
		if kept := strings.Contains(string(redacted), token); kept != (holder == "cursor") {
			t.Errorf("under %s: %s", holder, redacted)
		}
	}
}
