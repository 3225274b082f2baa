package report

import (
	"fmt"
	"io"
	"strings"

	"github.com/mcpvigil/mcpvigil/internal/printable"
	"github.com/mcpvigil/mcpvigil/record"
)

func writeText(w io.Writer, result *record.Result) error {
	var out strings.Builder
	for _, finding := range result.Findings {
		fmt.Fprintf(&out, "%-8s %s  %s\n", finding.Severity, finding.Rule, printable.Line(finding.Target+" "+finding.Subject))
		fmt.Fprintf(&out, "         %s\n", printable.Line(finding.Message))
		if finding.Evidence != "" {
			fmt.Fprintf(&out, "         | %s\n", strings.ReplaceAll(printable.Block(finding.Evidence), "\n", "\n         | "))
		}
	}
	if result.Coverage != nil {
		for _, tool := range result.Coverage.Tools {
			fmt.Fprintf(&out, "%-11s %s  %s\n", tool.Status, printable.Line(tool.Name), printable.Line(tool.Reason))
		}
	}
	if result.Partial != "" {
		fmt.Fprintf(&out, "Partial result: %s\n", printable.Line(result.Partial))
	}
	fmt.Fprintf(&out, "Verdict: %s under the %s policy, with %d findings\n", result.Verdict, result.Policy, len(result.Findings))
	_, err := io.WriteString(w, out.String())
	return err
}
