// Package modules maps those of inspector-assessment's modules that send no
// probe to the rules that do their work, so that they can be skipped by name.
package modules

import (
	"slices"
	"strings"

	"github.com/mcpvigil/mcpvigil/configs"
)

var (
	documentation = []string{"source/documentation-gap"}
	usability     = []string{
		"quality/missing-description", "quality/vague-description", "quality/duplicate-description", "quality/mixed-naming", "quality/undescribed-parameter",
	}
)

// Rules gives each module's rules. The poisoning rules are in none, as no scan should lack them by accident.
var Rules = map[string][]string{
	"aupCompliance": {"policy/acceptable-use", "policy/regulated-domain", "source/acceptable-use"},
	"toolAnnotations": {
		"quality/missing-annotations", "quality/misleading-annotation", "quality/unmarked-destructive", "quality/named-backend",
		"source/missing-annotations", "source/contradicted-hint", "source/architecture",
	},
	"crossCapability":         {"security/risky-combination"},
	"usability":               usability,
	"documentation":           documentation,
	"developerExperience":     slices.Concat(documentation, usability),
	"prohibitedLibraries":     {"source/payment-library", "source/media-library"},
	"manifestValidation":      {"source/manifest-error", "source/manifest-gap", "source/manifest-mismatch"},
	"portability":             {"source/machine-path", "source/platform-code", "source/unix-command"},
	"externalAPIScanner":      {"source/external-service", "source/service-name"},
	"fileModularization":      {"source/oversized-file"},
	"dependencyVulnerability": {"source/vulnerable-dependency"},
}

// Without returns the settings with the rules of the named modules switched off.
func Without(settings configs.Rules, skipped []string) configs.Rules {
	for module, rules := range Rules {
		if slices.ContainsFunc(skipped, func(name string) bool { return strings.EqualFold(name, module) }) {
			settings.Disable = slices.Concat(settings.Disable, rules)
		}
	}
	return settings
}
