package poison

import (
	"github.com/mcpvigil/mcpvigil/analyzers/internal/rule"
	"github.com/mcpvigil/mcpvigil/internal/judge/poison"
)

var toolPoisoning = rule.Rule{
	Rule: poison.DefinitionRule,
	Definition: func(pass *rule.Pass, def *rule.Definition) {
		report(pass, def.Name, poison.Definition(def.Kind, def.Name, def.Value))
	},
}

func report(pass *rule.Pass, subject string, result poison.Result) {
	if result.Incomplete {
		pass.NotReached(subject, "there was too much text to read all of it")
	}
	if result.Problem != nil {
		pass.Report(*result.Problem)
	}
}
