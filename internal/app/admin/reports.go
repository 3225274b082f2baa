package admin

import (
	"bytes"
	"net/http"

	"github.com/mcpvigil/mcpvigil/internal/app/report"
	"github.com/mcpvigil/mcpvigil/internal/judge/assess"
	"github.com/mcpvigil/mcpvigil/record"
)

func (a api) targetReport(r *http.Request) (any, error) {
	result, err := a.Monitor.Report(r.Context(), r.PathValue("name"))
	if err != nil {
		return nil, err
	}
	return render(r, result)
}

// render writes a result in the format and under the policy that r asks for.
func render(r *http.Request, result *record.Result) (reply, error) {
	p := paramsOf(r)
	format, _ := report.Named(oneOf(p, "format", "json", report.Names()...))
	options := assess.Options{Policy: oneOf(p, "policy", assess.Balanced, assess.Policies()...)}
	if err := p.check(); err != nil {
		return nil, err
	}
	assess.Apply(result, options)
	var content bytes.Buffer
	if err := format.Write(&content, result, report.Options{}); err != nil {
		return nil, err
	}
	return file(format.FileName, format.MediaType, content.Bytes()), nil
}
