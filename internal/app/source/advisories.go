package source

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"path"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
	"github.com/mcpvigil/mcpvigil/record"
)

var errNoReport = errors.New("the output is no audit report")

// eachValue reads a stream of JSON values. It is a report if visit says so of one of them.
func eachValue(output []byte, visit func(wire.Value) (isReport bool)) error {
	result := errNoReport
	for decoder := jsontext.NewDecoder(bytes.NewReader(output)); ; {
		raw, err := decoder.ReadValue()
		if errors.Is(err, io.EOF) {
			return result
		}
		if err != nil {
			return err
		}
		if value, _ := wire.Parse(raw); visit(value) {
			result = nil
		}
	}
}

// nodeSeverities are a step below the registry's, as the flawed code may never be reached.
var nodeSeverities = map[string]record.Severity{"critical": record.SeverityHigh, "high": record.SeverityMedium, "moderate": record.SeverityLow}

// parseNodeAudit reads the reports of npm, pnpm and Yarn 1.
func parseNodeAudit(output []byte) (found []advisory, err error) {
	add := func(entry wire.Value) {
		if entry.Kind() == wire.Object { // A string only names the dependency that brings it in.
			found = append(found, advisory{
				library: cmp.Or(entry.Get("module_name"), entry.Get("name")).Text(), id: path.Base(entry.Get("url").Text()),
				title: entry.Get("title").Text(), severity: cmp.Or(nodeSeverities[entry.Get("severity").Text()], record.SeverityInfo),
			})
		}
	}
	err = eachValue(output, func(report wire.Value) bool {
		for _, library := range report.Get("vulnerabilities").Members() {
			for entry := range library.Get("via").Items() {
				add(entry)
			}
		}
		for _, entry := range report.Get("advisories").Members() {
			add(entry)
		}
		add(report.Get("data").Get("advisory"))
		return report.Get("vulnerabilities").Exists() || report.Get("advisories").Exists() || report.Get("type").Is("auditSummary")
	})
	return found, err
}

func parsePipAudit(output []byte) (found []advisory, err error) {
	err = eachValue(output, func(report wire.Value) bool {
		for library := range report.Get("dependencies").Items() {
			for flaw := range library.Get("vulns").Items() {
				found = append(found, advisory{library: library.Get("name").Text(), id: flaw.Get("id").Text(), severity: record.SeverityMedium})
			}
		}
		return report.Get("dependencies").Exists()
	})
	return found, err
}

func parseGovulncheck(output []byte) (found []advisory, err error) {
	titles := map[string]string{}
	err = eachValue(output, func(message wire.Value) bool {
		titles[message.Get("osv").Get("id").Text()] = message.Get("osv").Get("summary").Text()
		finding := message.Get("finding")
		for frame := range finding.Get("trace").Items() {
			flaw := advisory{library: frame.Get("module").Text(), id: finding.Get("osv").Text(), severity: record.SeverityInfo}
			if frame.Get("function").Exists() { // The flawed code is called.
				flaw.severity = record.SeverityMedium
			}
			found = append(found, flaw)
			break
		}
		return message.Get("config").Exists()
	})
	for i := range found {
		found[i].title = titles[found[i].id]
	}
	return found, err
}
