package analyzers

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"

	"github.com/mcpvigil/mcpvigil/analyzers/internal/rule"
	"github.com/mcpvigil/mcpvigil/configs"
	"github.com/mcpvigil/mcpvigil/internal/base/text"
	"github.com/mcpvigil/mcpvigil/internal/judge/baseline"
	"github.com/mcpvigil/mcpvigil/internal/judge/finding"
	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
	"github.com/mcpvigil/mcpvigil/record"
)

// ValidateConfig reports the rule ids and ignore paths in a config that mean
// nothing. A scan's rules share these settings, so pass them as others.
func ValidateConfig(config configs.Config, others []record.Rule) error {
	known := map[string]bool{}
	for _, r := range slices.Concat(Rules(), others) {
		known[r.ID], known[r.Family()+"/*"] = true, true
	}
	var problems []error
	for i, custom := range config.Rules.Custom {
		if known[custom.ID] {
			problems = append(problems, fmt.Errorf("rules.custom.%d.id: %q is taken; choose another id", i, custom.ID))
		}
		known[custom.ID], known[record.Rule{ID: custom.ID}.Family()+"/*"] = true, true
	}
	check := func(key, id string) {
		if !known[id] {
			problems = append(problems, fmt.Errorf("%s: %q is not a rule; %s", key, id, text.RuleHint(id, slices.Sorted(maps.Keys(known)))))
		}
	}
	for _, id := range config.Rules.Disable {
		check("rules.disable", id)
	}
	for _, id := range slices.Sorted(maps.Keys(config.Rules.Severity)) {
		check("rules.severity", id)
	}
	for _, name := range slices.Sorted(maps.Keys(config.Targets)) {
		if _, err := baseline.NewIgnore(config.Targets[name].Drift); err != nil {
			problems = append(problems, fmt.Errorf("targets.%s.%w", name, err))
		}
	}
	return errors.Join(problems...)
}

// textRule is a user's regular expression, matched against decoded strings.
type textRule struct {
	configs.TextRule
	pattern *regexp.Regexp
}

func textRules(settings []configs.TextRule) ([]rule.Rule, error) {
	var rules []rule.Rule
	for _, setting := range settings {
		pattern, err := regexp.Compile(setting.Pattern)
		if err != nil {
			return nil, fmt.Errorf("rule %s: %w", setting.ID, err)
		}
		text := textRule{setting, pattern}
		r := rule.Rule{Rule: record.Rule{
			ID: setting.ID, Severity: cmp.Or(setting.Severity, record.SeverityMedium),
			Remediation: cmp.Or(setting.Remediation, "Remove the text, or change this rule under `rules.custom` in the config."),
		}}
		if text.looksIn(configs.InDefinitions) {
			r.Definition = func(p *rule.Pass, def *rule.Definition) { text.search(p, def.Value, "definition", record.Server, true) }
		}
		if text.looksIn(configs.InRequests) || text.looksIn(configs.InResults) {
			r.Exchange = text.exchange
		}
		rules = append(rules, r)
	}
	return rules, nil
}

func (t textRule) looksIn(place configs.Place) bool {
	return len(t.In) == 0 || slices.Contains(t.In, place)
}

func (t textRule) exchange(p *rule.Pass, ex *rule.Exchange) {
	sensitive := ex.Sensitive != nil
	if t.looksIn(configs.InRequests) {
		t.search(p, ex.Req.Params, "request", ex.From, sensitive)
	}
	if !t.looksIn(configs.InResults) {
		return
	}
	t.search(p, ex.Resp.Error, "result", ex.From.Other(), sensitive)
	if _, lists := baseline.SectionFor(ex.Method); !lists { // a listing is definitions
		t.search(p, ex.Resp.Result, "result", ex.From.Other(), sensitive)
	}
}

// search reports each match as an instance. Where a match may be part of a
// secret, its whole string stands for it, since a part could not be redacted.
func (t textRule) search(p *rule.Pass, within wire.Value, place string, author record.Side, sensitive bool) {
	const maxMatches = 10_000
	if within.Exists() {
		p.Checked()
	}
	var problem rule.Problem
	for text := range within.Strings() {
		decoded := text.Bytes()
		matches := t.pattern.FindAll(decoded, maxMatches-len(problem.Instances))
		if len(matches) == 0 {
			continue
		}
		if problem.Instances == nil {
			problem = rule.Problem{
				Message: cmp.Or(t.Message, fmt.Sprintf("the %s matches the pattern %s", place, t.Pattern)),
				Key:     place, At: text, Focus: string(matches[0]), Fault: author,
			}
		}
		if sensitive {
			matches = [][]byte{decoded}
		}
		for _, match := range matches {
			problem.Instances = append(problem.Instances, finding.Instance{Content: string(match), At: text})
		}
	}
	if problem.Instances != nil {
		p.Report(problem)
	}
}
