package report

import (
	"bytes"
	"encoding/json"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
	"github.com/santhosh-tekuri/jsonschema/v6"
	"golang.org/x/net/html"

	"github.com/mcpvigil/mcpvigil/internal/base/text"
	"github.com/mcpvigil/mcpvigil/internal/dev/mcptest"
	"github.com/mcpvigil/mcpvigil/internal/judge/assess"
	"github.com/mcpvigil/mcpvigil/record"
)

const hostile = "x\n::error::pwned\r\n  ::stop-commands::t ##[error]pwned ##vso[task.complete]\x1b[2J\x00\xff\u009b\u202e\ufffe\U000e0041" +
	"</pre></title><script>alert(1)</script><img src=x onerror=alert(1)> ]]> <!-- \"' & %0A [a](javascript:alert(1)) ![b](https://evil.test/i)\n```\n# big | cell\n"

// sample is a scan with a bit of everything, in which text stands wherever a server's words can.
func sample(text string, policy assess.Policy) *record.Result {
	finding := func(rule string, severity record.Severity, subject string) record.Finding {
		return record.Finding{
			ID: record.FindingID(rule, "t", "", "", subject, ""), Rule: rule, Target: text, Origin: record.OriginScan, Kind: record.KindTool, Subject: subject,
			Severity: severity, Confidence: record.ConfidenceConfirmed, Fault: record.Server, Lifetime: record.LifetimeEvent, Count: 2,
			Message: text, Evidence: "EVIDENCE " + text, Remediation: text, Pointer: text, Reproduce: text, Clause: "javascript:alert(1)",
		}
	}
	result := &record.Result{
		Command: "scan", Target: text, Started: time.Unix(1_800_000_000, 0).UTC(), Finished: time.Unix(1_800_000_009, 0).UTC(),
		Server:   &record.ServerInfo{Name: text, Version: text, Address: text},
		Coverage: &record.Coverage{Tools: []record.ToolCoverage{{Name: "a", Status: record.Reached}, {Name: text, Status: record.NotAllowed, Reason: text}}},
		Probing:  &record.Probing{Calls: "all", Marker: text, Plan: []record.PlannedRequest{{Name: text, Params: text}}, Load: &record.Load{Method: text}},
		Findings: []record.Finding{
			finding("leak/secret", "high", text), finding("source/"+text, "medium", text), finding("leak/error-detail", "medium", "waived"),
		},
		Checks: []record.Check{
			{Rule: "security/sql-injection", Target: text, Kind: record.KindTool, Subject: "a", Status: record.StatusPassed},
			{Rule: "security/sql-injection", Target: text, Kind: record.KindTool, Subject: "b", Status: record.StatusPassed},
			{Rule: "security/ssrf", Target: text, Kind: record.KindTool, Subject: text, Status: record.StatusNotReached, Reason: text},
		},
	}
	result.Findings[1].Kind, result.Findings[1].File, result.Findings[1].Line = record.KindFile, "src/"+text, 7
	result.Findings[2].Waiver = &record.Waiver{Owner: text, Reason: text, Expires: result.Finished}
	for i := range 40 {
		result.Findings = append(result.Findings, finding("quality/advice", "low", fmt.Sprint("tool", i)))
	}
	earlier := &record.Result{Findings: []record.Finding{result.Findings[0], finding("security/sql-injection", "critical", text)}}
	assess.Apply(result, assess.Options{Policy: policy, Earlier: earlier})
	return result
}

func empty() *record.Result {
	result := &record.Result{Command: "report"}
	assess.Apply(result, assess.Options{})
	return result
}

func write(t testing.TB, name string, result *record.Result, detail Detail) string {
	t.Helper()
	var out bytes.Buffer
	if err := Choose(name, "").Write(&out, result, Options{Detail: detail}); err != nil {
		t.Fatalf("%s: %v", name, err)
	}
	return out.String()
}

var command = regexp.MustCompile(`(?m)^\s*::|##(vso)?\[`)

func expectInert(t testing.TB, name, content string) {
	t.Helper()
	if !utf8.ValidString(content) || strings.ContainsFunc(content, func(r rune) bool { return r != '\n' && r != '\t' && text.Hidden(r) }) {
		t.Errorf("%s holds a control or hidden character", name)
	}
	if found := command.FindString(content); found != "" {
		t.Errorf("%s holds the workflow command %q", name, found)
	}
	switch name {
	case "json", "sarif":
		if !json.Valid([]byte(content)) {
			t.Errorf("%s is broken", name)
		}
	case "xml", "junit":
		decoder, err := xml.NewDecoder(strings.NewReader(content)), error(nil)
		for err == nil {
			_, err = decoder.Token()
		}
		if !errors.Is(err, io.EOF) {
			t.Errorf("%s is broken: %v", name, err)
		}
	case "markdown":
		bare := strings.NewReplacer("<pre>", "", "</pre>", "", "<sub>", "", "</sub>", "").Replace(content)
		if strings.Contains(bare, "<") || strings.Contains(bare, "```") || strings.Contains(bare, "](") {
			t.Errorf("Markdown holds markup from the server:\n%s", content)
		}
	case "html":
		expectPassivePage(t, content)
	}
}

func expectPassivePage(t testing.TB, content string) {
	t.Helper()
	page, err := html.Parse(strings.NewReader(content))
	if err != nil {
		t.Fatal(err)
	}
	for node := range page.Descendants() {
		if node.Type == html.ElementNode && (node.Data == "script" || node.Data == "img" || node.Data == "link") {
			t.Errorf("the page has a %s", node.Data)
		}
		for _, attr := range node.Attr {
			if strings.HasPrefix(attr.Key, "on") || attr.Key == "src" || attr.Key == "href" && !strings.Contains(content, `id="`+attr.Val[1:]+`"`) {
				t.Errorf("the page has %s=%q", attr.Key, attr.Val)
			}
		}
	}
}

func TestHostileTextStaysText(t *testing.T) {
	result := sample(hostile, assess.Balanced)
	for _, format := range Formats() {
		for _, detail := range []Detail{Full, Minimal} {
			content := write(t, format.Name, result, detail)
			expectInert(t, format.Name, content)
			if !strings.Contains(content, "pwned") || strings.Contains(content, "EVIDENCE") != (detail == Full) {
				t.Errorf("%s at %s detail lacks the text, or is wrong about evidence", format.Name, detail)
			}
			expectInert(t, format.Name, write(t, format.Name, empty(), detail))
		}
	}
	if !reflect.DeepEqual(result, sample(hostile, assess.Balanced)) {
		t.Error("writing changed the result")
	}
}

func TestActionsOutput(t *testing.T) {
	var summary, annotations strings.Builder
	result := sample(hostile, assess.Balanced)
	if err := errors.Join(WriteSummary(&summary, result), WriteAnnotations(&annotations, result, Options{})); err != nil {
		t.Fatal(err)
	}
	expectInert(t, "markdown", summary.String())
	want := regexp.MustCompile(`^::error title=leak/secret \(high\)::[^\r\n]+\n::warning title=source/[^:,\r\n]+,file=src/[^:,\r\n]+,line=7::[^\r\n]+\n$`)
	if got := annotations.String(); !want.MatchString(got) || strings.Contains(got, "##[") {
		t.Errorf("got %s", got)
	}
}

func TestTextShowsOneCauseOnceAndEndsWithTheVerdict(t *testing.T) {
	text := write(t, "text", sample("plain", assess.Strict), Full)
	_, end, _ := strings.Cut(text, "\nFAIL under the strict policy. 42 findings from 3 causes: 1 high, 1 medium, 1 low; 1 not")
	if strings.Count(text, "quality/advice (new) on tool0, tool1, tool10 and 37 more") != 1 || !strings.HasSuffix(end, "  - 1 untested tool: plain\n") {
		t.Errorf("got\n%s", text)
	}
}

func TestTheMatrixCallsNothingUntestedSafe(t *testing.T) {
	result := &record.Result{
		Command: "scan", Coverage: &record.Coverage{Tools: []record.ToolCoverage{{Name: "a", Status: record.NotAllowed}, {Name: "b", Status: record.Reached}}},
		Findings: []record.Finding{{Rule: "security/tool-poisoning", Kind: record.KindTool, Subject: "b", Severity: record.SeverityHigh}},
	}
	for _, name := range []string{"a", "b"} {
		result.Checks = append(result.Checks, record.Check{Rule: "leak/secret", Kind: record.KindTool, Subject: name, Status: record.StatusPassed})
	}
	assess.Apply(result, assess.Options{})
	table := newView(result, Options{}).Matrix()
	got := strings.Join(table.Columns, "|")
	for _, r := range table.Rows {
		got += "; " + r.Name
		for _, c := range r.Cells {
			got += "|" + c.Text
		}
	}
	if want := "Poisoning|Injection|Leaks; b|high|–|✓; a|–|–|not tested"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func expectValid(t *testing.T, schemaPath, content string) {
	t.Helper()
	compiler := jsonschema.NewCompiler()
	compiler.AssertFormat()
	schema, err := compiler.Compile(schemaPath)
	if err != nil {
		t.Fatal(err)
	}
	value, err := jsonschema.UnmarshalJSON(strings.NewReader(content))
	if err = errors.Join(err, schema.Validate(value)); err != nil {
		t.Error(err)
	}
}

func TestSARIF(t *testing.T) {
	schema := mcptest.Data(t, "report-schemas", "sarif-schema-2.1.0.json")
	expectValid(t, schema, write(t, "sarif", empty(), Full))
	content := write(t, "sarif", sample(hostile, assess.Balanced), Full)
	expectValid(t, schema, content)
	var log sarifLog
	if err := json.Unmarshal([]byte(content), &log); err != nil || len(log.Runs[0].Results) != 42 {
		t.Fatalf("%v in %s", err, content)
	}
	// Code scanning opens an alert for every result, suppressed or not.
	if waived := log.Runs[0].Properties.Waived; len(waived) != 1 || waived[0].Subject != "waived" || strings.Count(content, waived[0].ID) != 1 {
		t.Errorf("the waived findings are %+v", waived)
	}
	for _, result := range log.Runs[0].Results {
		at := result.Locations[0].Physical
		if at.Artifact.URI == "" || at.Region.StartLine < 1 || len(result.Fingerprints) == 0 || log.Runs[0].Tool.Driver.Rules[result.RuleIndex].ID != result.RuleID {
			t.Errorf("code scanning cannot place %+v", result)
		}
	}
}

func TestFilesAreNamedFromTheRoot(t *testing.T) {
	root := t.TempDir()
	for file, want := range map[string]string{filepath.Join(root, "src", "a b.ts"): "src/a%20b.ts", "./tools.json": "tools.json", "": "mcp-servers/_a_b"} {
		if got := artifactURI(record.Finding{File: file, Target: "../a/b"}, root); got != want {
			t.Errorf("%s became %s, want %s", file, got, want)
		}
	}
}

func TestJUnitIsValidAndAgreesWithTheVerdict(t *testing.T) {
	schema, xmllint := mcptest.Data(t, "report-schemas", "junit-10.xsd"), mcptest.Program(t, "xmllint")
	for failures, result := range map[int]*record.Result{
		0: sample(hostile, assess.Advisory), 1: sample(hostile, assess.Balanced), 3: sample(hostile, assess.Strict),
	} {
		content := write(t, "junit", result, Full)
		lint := exec.Command(xmllint, "--noout", "--schema", schema, "-")
		lint.Stdin = strings.NewReader(content)
		if output, err := lint.CombinedOutput(); err != nil || strings.Count(content, "<failure") != failures {
			t.Errorf("under %s, %d failures, want %d: %s", result.Policy, strings.Count(content, "<failure"), failures, output)
		}
	}
}

func readText(t *testing.T, text string) (*record.Result, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "r.json")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return Read(path)
}

func TestASavedResultComesBack(t *testing.T) {
	want := sample(strings.ToValidUTF8(hostile, ""), assess.Balanced)
	got, err := readText(t, "\ufeff"+strings.ReplaceAll(write(t, "json", want, Full), "\n", "\r\n"))
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Fatal(err, diff)
	}
	if got, err = readText(t, write(t, "json", want, Minimal)); err != nil {
		t.Fatal(err)
	}
	assess.Apply(got, assess.Options{})
	if diff := cmp.Diff(want.Trust, got.Trust); diff != "" {
		t.Errorf("a minimal result is assessed otherwise: %s", diff)
	}
}

func TestDamagedResultsAreRefused(t *testing.T) {
	whole := write(t, "json", sample("plain", assess.Balanced), Full)
	const start = `{"schema_version":1,` + "\n" + `"findings":`
	for text, want := range map[string]string{
		"":                                    "r.json:1:1: the file is empty",
		whole[:len(whole)/2]:                  "damaged or not JSON",
		"<html>":                              "damaged or not JSON",
		`{"tools":[]}`:                        "not a result of mcpvigil",
		`{"schema_version":2,"findings":{}}`:  "r.json:1:19: schema_version 2 is from a newer mcpvigil",
		`{"schema_version":1}`:                "no list of findings",
		start + `[null]}`:                     "r.json:2:13: the result is damaged: /findings/0 has no id",
		start + `[{"count":"2"}]}`:            "findings.count cannot be a string",
		start + `[],"started":"noon"}`:        `r.json:2:25: the result is damaged: "noon" is not`,
		start + `[],"checks":[{"rule":"a"}]}`: "/checks/0 has no status",
		start + `[{"id":"1","rule":"a","severity":"HIGH"}]}`: `/findings/0/severity is "HIGH"; did you mean "high"?`,
	} {
		if _, err := readText(t, text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.60q gave %v, want %q", text, err, want)
		}
	}
}

func FuzzSavedResult(f *testing.F) {
	small := sample(hostile, assess.Balanced)
	small.Findings, small.Assessment = small.Findings[:3], record.Assessment{}
	f.Add([]byte(write(f, "json", small, Full)))
	f.Add([]byte(`{"schema_version":1,"findings":[{"id":"::a","rule":"::b","severity":"high","confidence":"likely"}],"command":"\n::c","surface":{}}`))
	f.Fuzz(func(t *testing.T, text []byte) {
		result, _, err := decode(text)
		if err != nil {
			return
		}
		assess.Apply(result, assess.Options{Trust: true})
		for _, format := range Formats() {
			if content := write(t, format.Name, result, Full); !strings.Contains(content, "modelcontextprotocol.io") {
				expectInert(t, format.Name, content)
			}
		}
	})
}

func TestTheMatrixMarksAGroupThatWasOnlyPartlyTested(t *testing.T) {
	result := &record.Result{Checks: []record.Check{
		{Rule: "security/sql-injection", Kind: record.KindTool, Subject: "a", Status: record.StatusPassed},
		{Rule: "security/ssrf", Kind: record.KindTool, Subject: "a", Status: record.StatusNotReached},
	}}
	if got := newView(result, Options{}).Matrix().Rows[0].Cells[0].Text; got != "(✓)" {
		t.Errorf("got %q", got)
	}
}
