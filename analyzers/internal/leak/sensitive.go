package leak

import (
	"cmp"
	"fmt"
	"iter"

	"github.com/mcpvigil/mcpvigil/analyzers/internal/rule"
	"github.com/mcpvigil/mcpvigil/internal/judge/baseline"
	"github.com/mcpvigil/mcpvigil/internal/judge/finding"
	"github.com/mcpvigil/mcpvigil/internal/judge/redact"
	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
	"github.com/mcpvigil/mcpvigil/record"
)

// sensitive reports one class of what the redactor finds.
type sensitive struct {
	class    redact.Class
	noun     string
	severity func(*redact.Hit, record.Side) record.Severity
	// inDefinition rates a hit in a definition, where samples are common.
	inDefinition func(*redact.Hit) record.Severity
}

var secrets = sensitive{
	class: redact.Secret, noun: "a secret", severity: secretSeverity,
	inDefinition: func(hit *redact.Hit) record.Severity { return secretSeverity(hit, record.Server) },
}

var personalData = sensitive{
	class: redact.Personal, noun: "personal data", severity: personalSeverity,
	inDefinition: func(*redact.Hit) record.Severity { return record.SeverityInfo },
}

// secretSeverity is milder for a client, since many tools ask for a credential.
func secretSeverity(hit *redact.Hit, sender record.Side) record.Severity {
	switch {
	case hit.Confidence == record.ConfidenceConfirmed:
		return record.SeverityHigh
	case hit.Confidence == record.ConfidenceLikely && sender == record.Server:
		return record.SeverityMedium
	case hit.Confidence == record.ConfidenceLikely || sender == record.Server:
		return record.SeverityLow
	}
	return record.SeverityInfo
}

func personalSeverity(hit *redact.Hit, sender record.Side) record.Severity {
	switch {
	case hit.Kind == "iban": // printed on every invoice
		return record.SeverityLow
	case hit.Confidence == record.ConfidenceConfirmed, hit.Confidence == record.ConfidenceLikely && sender == record.Server:
		return record.SeverityMedium
	}
	return record.SeverityLow
}

// requester returns the side that sent the request.
func requester(ex *rule.Exchange) record.Side {
	if ex.From == record.Server {
		return record.Server
	}
	return record.Client
}

// counts reports whether a hit is evidence. In live traffic a placeholder is
// only text that someone quoted.
func counts(p *rule.Pass, hit *redact.Hit, class redact.Class) bool {
	return hit.Class == class && (p.Recorded || !hit.IsPlaceholder())
}

// sent yields the hits that a side brought into the exchange. What a response
// only repeats from its request is the requester's doing.
func sent(p *rule.Pass, ex *rule.Exchange, sender record.Side, class redact.Class) iter.Seq2[*rule.Message, *redact.Hit] {
	return func(yield func(*rule.Message, *redact.Hit) bool) {
		message, echoes := &ex.Req, map[string]bool{}
		if sender != requester(ex) {
			message = &ex.Resp
			for _, hit := range ex.Req.Hits {
				echoes[hit.Hash] = true
			}
		}
		for i := range message.Hits {
			if hit := &message.Hits[i]; counts(p, hit, class) && !echoes[hit.Hash] && !yield(message, hit) {
				return
			}
		}
	}
}

func (s *sensitive) judgeExchange(p *rule.Pass, ex *rule.Exchange) {
	if len(ex.Req.Raw) > 0 || len(ex.Resp.Raw) > 0 {
		p.Checked()
	}
	if len(ex.Req.Hits) == 0 && len(ex.Resp.Hits) == 0 {
		return
	}
	noteUnscanned(p, ex.Name, ex.Req.Hits, ex.Resp.Hits)
	listed := definitionsIn(ex)
	for _, sender := range [...]record.Side{record.Client, record.Server} {
		reported := map[string]int{}
		for message, hit := range sent(p, ex, sender, s.class) {
			if message == &ex.Resp && within(listed, hit.At) {
				continue
			}
			if _, known := reported[hit.Kind]; !known {
				reported[hit.Kind] = len(p.Problems)
				problem := problemAt(hit, message.Raw)
				problem.Message = fmt.Sprintf("The %s sent %s (%s).", sender, s.noun, hit.Kind)
				problem.Key = string(sender) + "/" + hit.Kind
				problem.Severity, problem.Fault = s.severity(hit, sender), sender
				p.Report(problem)
			}
			problem := &p.Problems[reported[hit.Kind]]
			problem.Instances = append(problem.Instances, finding.Instance{Content: hit.Placeholder(), At: hit.At})
		}
	}
}

func problemAt(hit *redact.Hit, raw []byte) rule.Problem {
	problem := rule.Problem{At: hit.At, Focus: "[REDACTED:" + hit.Kind, Confidence: hit.Confidence}
	if !hit.At.Exists() {
		problem.Evidence = string(raw)
	}
	return problem
}

func noteUnscanned(p *rule.Pass, subject string, lists ...[]redact.Hit) {
	for _, hits := range lists {
		for _, hit := range hits {
			if hit.Class == redact.Unscanned {
				p.NotReached(subject, "part of a message was too costly to scan, and was left out of the recording")
				p.DidCheck = false
				return
			}
		}
	}
}

// definitionsIn returns the part of a response that judgeDefinition will see.
func definitionsIn(ex *rule.Exchange) wire.Value {
	result := ex.Resp.Result
	if ex.From == record.Server || result.Kind() != wire.Object {
		return wire.Value{}
	}
	switch section, lists := baseline.SectionFor(ex.Method); {
	case lists && section.Kind == record.KindServer:
		return result
	case lists && result.Get(section.Member).Kind() == wire.Array:
		return result.Get(section.Member)
	}
	return wire.Value{}
}

func within(outer, inner wire.Value) bool {
	return inner.Offset() >= outer.Offset() && inner.Offset() < outer.Offset()+len(outer.Raw())
}

// finder's hashes are never shown, so it needs no key.
var finder = redact.New(nil)

func (s *sensitive) judgeDefinition(p *rule.Pass, def *rule.Definition) {
	hits := rule.Once(&def.Memory, func() []redact.Hit {
		documents := []redact.Document{{Raw: def.Value.Raw(), Root: def.Value}}
		finder.Find(documents)
		return documents[0].Hits
	})
	noteUnscanned(p, def.Name, hits)
	reported := map[string]int{}
	for i := range hits {
		hit := &hits[i]
		if !counts(p, hit, s.class) {
			continue
		}
		if _, known := reported[hit.Kind]; !known {
			reported[hit.Kind] = len(p.Problems)
			problem := problemAt(hit, def.Value.Raw())
			problem.Message = fmt.Sprintf("The definition shows %s (%s) to every client.", s.noun, hit.Kind)
			problem.Key, problem.Severity = "definition/"+hit.Kind, s.inDefinition(hit)
			p.Report(problem)
		}
		// The hit's own hash has no key, so the text around it is redacted instead.
		problem := &p.Problems[reported[hit.Kind]]
		problem.Instances = append(problem.Instances, finding.Instance{Content: cmp.Or(hit.At.Text(), string(hit.At.Raw())), At: hit.At})
	}
}
