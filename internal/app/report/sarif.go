package report

import (
	"cmp"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcpvigil/mcpvigil/internal/base/version"
	"github.com/mcpvigil/mcpvigil/internal/judge/assess"
	"github.com/mcpvigil/mcpvigil/record"
)

// The parts of SARIF 2.1.0 that are written.
type (
	sarifLog struct {
		Schema  string     `json:"$schema"`
		Version string     `json:"version"`
		Runs    []sarifRun `json:"runs"`
	}
	sarifRun struct {
		Tool struct {
			Driver struct {
				Name    string      `json:"name"`
				Version string      `json:"version"`
				Rules   []sarifRule `json:"rules"`
			} `json:"driver"`
		} `json:"tool"`
		Invocations []sarifInvocation `json:"invocations"`
		Results     []sarifResult     `json:"results"`
		Properties  struct {
			Policy  string            `json:"policy,omitempty"`
			Verdict record.Verdict    `json:"verdict,omitempty"`
			Trust   record.TrustLevel `json:"trustLevel,omitempty"`
			Waived  []sarifWaived     `json:"waived,omitempty"`
		} `json:"properties"`
	}
	sarifInvocation struct {
		Successful bool `json:"executionSuccessful"`
	}
	sarifText struct {
		Text string `json:"text"`
	}
	sarifRule struct {
		ID       string    `json:"id"`
		Short    sarifText `json:"shortDescription"`
		Full     sarifText `json:"fullDescription"`
		Help     sarifText `json:"help"`
		HelpURI  string    `json:"helpUri,omitempty"`
		Defaults struct {
			Level string `json:"level"`
		} `json:"defaultConfiguration"`
		Properties struct {
			Tags             []string `json:"tags"`
			SecuritySeverity string   `json:"security-severity,omitempty"`
		} `json:"properties"`
	}
	sarifResult struct {
		RuleID        string            `json:"ruleId"`
		RuleIndex     int               `json:"ruleIndex"`
		Level         string            `json:"level"`
		Message       sarifText         `json:"message"`
		Locations     []sarifLocation   `json:"locations"`
		Fingerprints  map[string]string `json:"partialFingerprints"`
		BaselineState string            `json:"baselineState,omitempty"`
		Properties    sarifProperties   `json:"properties"`
	}
	sarifProperties struct {
		Target     string            `json:"target"`
		Severity   record.Severity   `json:"severity"`
		Confidence record.Confidence `json:"confidence"`
		Fault      record.Side       `json:"fault,omitempty"`
		Evidence   string            `json:"evidence,omitempty"`
		Reproduce  string            `json:"reproduce,omitempty"`
		Instances  []record.Instance `json:"instances,omitempty"`
	}
	sarifLocation struct {
		Physical struct {
			Artifact struct {
				URI string `json:"uri"`
			} `json:"artifactLocation"`
			Region struct {
				StartLine int `json:"startLine"`
			} `json:"region"`
		} `json:"physicalLocation"`
		Logical []sarifLogicalLocation `json:"logicalLocations"`
	}
	sarifLogicalLocation struct {
		Name string `json:"name"`
		Kind string `json:"kind,omitempty"`
	}
	sarifWaived struct {
		ID      string `json:"id"`
		Rule    string `json:"ruleId"`
		Subject string `json:"subject"`
		Waiver  string `json:"waiver"`
	}
)

var (
	sarifLevels = map[record.Severity]string{
		record.SeverityCritical: "error", record.SeverityHigh: "error", record.SeverityMedium: "warning",
		record.SeverityLow: "note", record.SeverityInfo: "note",
	}
	// GitHub turns these numbers back into its own four severities.
	securitySeverities = map[record.Severity]string{
		record.SeverityCritical: "9.5", record.SeverityHigh: "8.0", record.SeverityMedium: "5.5", record.SeverityLow: "2.0",
	}
)

func renderSARIF(result *record.Result, options Options) ([]byte, error) {
	v := newView(result, options)
	run := sarifRun{Invocations: []sarifInvocation{{Successful: v.Partial == ""}}, Results: []sarifResult{}}
	driver := &run.Tool.Driver
	driver.Name, driver.Version, driver.Rules = "mcpvigil", version.String(), []sarifRule{}
	run.Properties.Policy, run.Properties.Verdict = v.Policy, v.Verdict
	if v.Trust != nil {
		run.Properties.Trust = v.Trust.Level
	}
	for _, finding := range v.Findings {
		if finding.State != "" && finding.State != record.StateOpen {
			continue
		}
		// GitHub ignores a result's suppressions, and would open an alert for it.
		if finding.Waiver != nil {
			run.Properties.Waived = append(run.Properties.Waived, sarifWaived{finding.ID, finding.Rule, assess.Subject(finding), waiverNote(finding.Waiver)})
			continue
		}
		index := slices.IndexFunc(driver.Rules, func(rule sarifRule) bool { return rule.ID == finding.Rule })
		if index < 0 {
			index, driver.Rules = len(driver.Rules), append(driver.Rules, newSARIFRule(finding))
		}
		run.Results = append(run.Results, v.sarifResult(finding, index, options.Root))
	}
	const schema = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
	return marshal(sarifLog{Schema: schema, Version: "2.1.0", Runs: []sarifRun{run}})
}

// newSARIFRule takes the severity of the rule's most severe finding, since GitHub
// reads it from the rule.
func newSARIFRule(worst record.Finding) sarifRule {
	doc := ruleOf(worst)
	rule := sarifRule{
		ID: doc.ID, Short: sarifText{doc.Title}, Full: sarifText{cmp.Or(doc.Meaning, doc.Title)},
		Help: sarifText{cmp.Or(doc.Remediation, doc.Title)}, HelpURI: clause(worst),
	}
	rule.Defaults.Level = sarifLevels[worst.Severity]
	rule.Properties.Tags = []string{doc.Family()}
	if doc.Family() == "security" || assess.DimensionOf(doc.ID) == "security" {
		rule.Properties.Tags = slices.Compact([]string{doc.Family(), "security"})
		rule.Properties.SecuritySeverity = securitySeverities[worst.Severity]
	}
	return rule
}

func (v *view) sarifResult(finding record.Finding, ruleIndex int, root string) sarifResult {
	var location sarifLocation
	location.Physical.Artifact.URI = artifactURI(finding, root)
	location.Physical.Region.StartLine = max(finding.Line, 1)
	location.Logical = []sarifLogicalLocation{{Name: assess.Subject(finding), Kind: string(finding.Kind)}}
	result := sarifResult{
		RuleID: finding.Rule, RuleIndex: ruleIndex, Level: sarifLevels[finding.Severity],
		// In a SARIF message, [text](address) is a link.
		Message:      sarifText{strings.ReplaceAll(assess.Subject(finding)+": "+finding.Message, "](", "] (")},
		Locations:    []sarifLocation{location},
		Fingerprints: map[string]string{"mcpvigilFindingId/v1": finding.ID, "primaryLocationLineHash": finding.ID + ":1"},
		Properties:   sarifProperties{finding.Target, finding.Severity, finding.Confidence, finding.Fault, finding.Evidence, finding.Reproduce, finding.Instances.All()},
	}
	if v.fails(finding) {
		result.Level = "error"
	}
	if v.Comparison != nil {
		if result.BaselineState = "unchanged"; v.isNew[finding.ID] {
			result.BaselineState = "new"
		}
	}
	return result
}

// artifactURI names the finding's file. A running server has none, but code
// scanning needs one, so it gets a path made of its name.
func artifactURI(finding record.Finding, root string) string {
	if finding.File == "" {
		name := strings.Trim(strings.NewReplacer("/", "_", `\`, "_", ":", "_").Replace(finding.Target), ".")
		return "mcp-servers/" + url.PathEscape(cmp.Or(name, "server"))
	}
	path := relative(finding.File, root)
	if filepath.IsAbs(filepath.FromSlash(path)) {
		return (&url.URL{Scheme: "file", Path: "/" + strings.TrimLeft(path, "/")}).String()
	}
	return (&url.URL{Path: path}).String()
}

// relative names a file from root, with slashes, if it lies below it.
func relative(file, root string) string {
	if below, err := filepath.Rel(root, file); err == nil && root != "" && filepath.IsLocal(below) {
		file = below
	}
	return filepath.ToSlash(filepath.Clean(file))
}
