package report

import (
	"cmp"
	"encoding/xml"
	"fmt"
	"slices"
	"strings"

	"github.com/mcpvigil/mcpvigil/internal/judge/assess"
	"github.com/mcpvigil/mcpvigil/record"
)

type junitSuites struct {
	XMLName  xml.Name      `xml:"testsuites"`
	Name     string        `xml:"name,attr"`
	Tests    int           `xml:"tests,attr"`
	Failures int           `xml:"failures,attr"`
	Errors   int           `xml:"errors,attr"`
	Time     string        `xml:"time,attr"`
	Suites   []*junitSuite `xml:"testsuite"`
}

type junitSuite struct {
	Name     string      `xml:"name,attr"`
	Tests    int         `xml:"tests,attr"`
	Failures int         `xml:"failures,attr"`
	Errors   int         `xml:"errors,attr"`
	Skipped  int         `xml:"skipped,attr"`
	Cases    []junitCase `xml:"testcase"`
}

type junitCase struct {
	Class   string     `xml:"classname,attr"`
	Name    string     `xml:"name,attr"`
	Skipped *junitNote `xml:"skipped"`
	Failure *junitNote `xml:"failure"`
	Output  string     `xml:"system-out,omitempty"`
}

type junitNote struct {
	Message string `xml:"message,attr"`
	Type    string `xml:"type,attr,omitempty"`
	Text    string `xml:",chardata"`
}

// renderJUnit makes a test case of each rule on each subject. One fails only
// if it fails the policy, so the file agrees with the exit status.
func renderJUnit(result *record.Result, options Options) ([]byte, error) {
	v := newView(result, options)
	all := &junitSuites{Name: v.Heading(), Time: "0"}
	if !v.Started.IsZero() && v.Finished.After(v.Started) {
		all.Time = fmt.Sprintf("%.3f", v.Finished.Sub(v.Started).Seconds())
	}

	overall := junitCase{Class: "verdict", Name: v.Policy + " policy", Output: v.Summary() + v.trustNote()}
	if v.Standing == record.StandingNotTested || v.Standing == record.StandingFailing {
		overall.Skipped = &junitNote{Message: strings.Join(append([]string{v.Headline()}, v.Outages...), "; ")}
	}
	if v.Partial != "" {
		overall.Skipped = &junitNote{Message: "The run ended early: " + v.Partial}
	}
	if v.Verdict != "" {
		all.add(v.Target, overall)
	}

	byKey := map[record.Check][]record.Finding{}
	var keys []record.Check
	for _, f := range v.Findings {
		key := record.Check{Rule: f.Rule, Target: f.Target, Kind: f.Kind, Subject: f.Subject}
		if byKey[key] == nil {
			keys = append(keys, key)
		}
		byKey[key] = append(byKey[key], f)
	}
	for _, key := range keys {
		all.add(key.Target, v.findingCase(key, byKey[key]))
	}
	for _, check := range v.Checks {
		if byKey[record.Check{Rule: check.Rule, Target: check.Target, Kind: check.Kind, Subject: check.Subject}] != nil {
			continue
		}
		test := junitCase{Class: check.Rule, Name: caseName(check)}
		if check.Status != record.StatusPassed {
			test.Skipped = &junitNote{Message: spaced(check.Status) + ": " + check.Reason}
		}
		all.add(check.Target, test)
	}
	for _, tool := range assess.Strict.Untested(v.Result) {
		test := junitCase{Class: "coverage", Name: "tool " + tool.Name, Skipped: &junitNote{Message: spaced(tool.Status) + ": " + tool.Reason}}
		if assess.Policy(v.Policy) == assess.Strict {
			test.Failure, test.Skipped = test.Skipped, nil
		}
		all.add(cmp.Or(tool.Target, v.Target), test)
	}
	return marshalXML(all)
}

func caseName(check record.Check) string {
	return cmp.Or(strings.TrimSpace(string(check.Kind)+" "+check.Subject), "server")
}

func (v *view) findingCase(key record.Check, findings []record.Finding) junitCase {
	test := junitCase{Class: key.Rule, Name: caseName(key)}
	var details []string
	for _, f := range findings {
		details = append(details, fmt.Sprintf("%s: %s", f.Severity, f.Message), f.Evidence, f.Reproduce, notes(f))
		details = append(details, instanceLines(f)...)
	}
	details = append(details, "Fix: "+findings[0].Remediation)
	test.Output = strings.Join(slices.DeleteFunc(details, func(line string) bool { return line == "" }), "\n")
	fails := v.fails
	if v.Verdict == "" {
		fails = assess.Counts // in a plain list, nothing that is open has passed
	}
	if at := slices.IndexFunc(findings, fails); at >= 0 {
		test.Failure, test.Output = &junitNote{Message: findings[at].Message, Type: string(findings[at].Severity), Text: test.Output}, ""
	} else if findings[0].Waiver != nil {
		test.Skipped = &junitNote{Message: waiverNote(findings[0].Waiver)}
	}
	return test
}

func (all *junitSuites) add(target string, test junitCase) {
	name := cmp.Or(target, "mcpvigil")
	at := slices.IndexFunc(all.Suites, func(suite *junitSuite) bool { return suite.Name == name })
	if at < 0 {
		at, all.Suites = len(all.Suites), append(all.Suites, &junitSuite{Name: name})
	}
	suite := all.Suites[at]
	suite.Cases = append(suite.Cases, test)
	all.Tests, suite.Tests = all.Tests+1, suite.Tests+1
	if test.Failure != nil {
		all.Failures, suite.Failures = all.Failures+1, suite.Failures+1
	}
	if test.Skipped != nil {
		suite.Skipped++
	}
}
