package leak_test

import (
	"testing"

	"github.com/mcpvigil/mcpvigil/analyzers"
	"github.com/mcpvigil/mcpvigil/analyzers/internal/ruletest"
	"github.com/mcpvigil/mcpvigil/internal/dev/mcptest"
	"github.com/mcpvigil/mcpvigil/record"
)

func TestPublicValuesNeitherPageNorCross(t *testing.T) {
	s := mcptest.NewSecrets(11)
	for _, text := range []string{
		"https://files.s3.amazonaws.com/a.pdf?X-Amz-Algorithm=AWS4-HMAC-SHA256&X-Amz-Credential=" + s.AWS() +
			"%2F20260101%2Fus-east-1%2Fs3%2Faws4_request&X-Amz-Expires=900&X-Amz-Security-Token=" + s.Key(300) + "%3D&X-Amz-Signature=" + s.Hex(64),
		"https://files.s3.amazonaws.com/a.pdf?Expires=1767225600&AWSAccessKeyId=" + s.AWS() + "&Signature=" + s.Key(27) + "%3D",
		`<Reference Include="Newtonsoft.Json, Version=13.0.0.0, Culture=neutral, PublicKeyToken=30ad4fe6b2a6aeed" />`,
	} {
		first, err := analyzers.New(analyzers.Options{Target: "files"})
		if err != nil {
			t.Fatal(err)
		}
		findings := first.Analyze(call(`{}`, text)).Findings
		findings = append(findings, ruletest.RunWith(t, analyzers.Options{Target: "mail", Peer: first}, call(`{"body":`+quote(text)+`}`, "sent"))...)
		for _, f := range leaks(findings) {
			if f.Severity.AtLeast(record.SeverityMedium) {
				t.Errorf("%s: %s %s", text, f.Severity, f.Message)
			}
		}
	}
}
