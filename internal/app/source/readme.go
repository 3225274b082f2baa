package source

import (
	"regexp"
	"strings"

	"github.com/mcpvigil/mcpvigil/record"
)

var (
	readmeName   = regexp.MustCompile(`(?i)^readme(\.(mdx?|rst|txt))?$`)
	licenceName  = regexp.MustCompile(`(?i)^(licen[cs]e|copying)[^/]*$`)
	licenceField = regexp.MustCompile(`(?im)"license"\s*:\s*"\w|^license(-files)?\s*=|^#+.*licen[cs]e`)
)

// topics are what a README should cover, and how that shows in any wording or language.
var topics = []struct {
	name  string
	shows *regexp.Regexp
}{
	{"how to install the server", regexp.MustCompile(`(?i)install|getting started|quick ?start|\bset ?up\b|\b(npx|uvx|pipx|docker run|go run|git clone)\b`)},
	{"how to configure it", regexp.MustCompile(`(?i)config|mcpServers|environment variable|\.env\b|\bsettings\b|\boptions\b`)},
	{"an example", regexp.MustCompile("(?im)example|usage|^\\s*(```|~~~)|^\\.\\. code")},
}

func (t *tree) rootFile(name *regexp.Regexp) *file {
	for _, f := range t.files {
		if name.MatchString(f.path) {
			return f
		}
	}
	return nil
}

func checkDocumentation(p *pass) {
	readme := p.rootFile(readmeName)
	report := func(f *file, key, message string, severity record.Severity) {
		p.report(problem{file: f, key: key, message: message, evidence: message, severity: severity})
	}
	switch {
	case len(p.files) == 0:
		p.notApplicable("the folder holds nothing to document")
		return
	case readme == nil && p.exists("README.md"):
		p.notReached("README.md is too large, or ignored")
		return
	case readme == nil:
		// A finding needs a place that exists.
		readme = p.files[0]
		if _, manifest := p.projectName(); manifest.file != nil {
			readme = manifest.file
		}
		report(readme, "readme", "the folder has no README", "")
	default:
		for _, topic := range topics {
			if !topic.shows.MatchString(readme.text) {
				report(readme, topic.name, "the README does not give "+topic.name, "")
			}
		}
		named := 0
		for _, t := range p.tools() {
			if strings.Contains(readme.text, t.name) {
				named++
			}
		}
		if named == 0 && len(p.tools()) > 0 {
			report(readme, "tools", "the README names none of the tools", record.SeverityInfo)
		}
	}
	if p.rootFile(licenceName) != nil {
		return
	}
	for _, f := range []*file{p.file("package.json"), p.file("pyproject.toml"), p.file("manifest.json"), readme} {
		if f != nil && licenceField.MatchString(f.text) {
			report(f, "licence", "a licence is named, but the folder has no licence file", record.SeverityInfo)
			return
		}
	}
	report(readme, "licence", "no licence is given", "")
}
