package assess

import (
	_ "embed" // the profiles are data
	"slices"
	"sync"

	"github.com/mcpvigil/mcpvigil/internal/base/yamlfile"
	"github.com/mcpvigil/mcpvigil/record"
)

//go:embed profiles.yaml
var profilesFile []byte

type profile struct {
	Name        string   `yaml:"name"`
	Title       string   `yaml:"title"`
	Required    []string `yaml:"required"`
	Recommended []string `yaml:"recommended"`
	Note        string   `yaml:"note"`
}

type profileSet struct {
	Date     string    `yaml:"date"`
	Source   string    `yaml:"source"`
	Profiles []profile `yaml:"profiles"`
}

var builtInProfiles = sync.OnceValue(func() (loaded profileSet) {
	if _, err := yamlfile.Decode("profiles.yaml", profilesFile, &loaded, nil); err != nil {
		panic(err)
	}
	return loaded
})

// ProfileNames lists the client profiles.
func ProfileNames() []string {
	var names []string
	for _, p := range builtInProfiles().Profiles {
		names = append(names, p.Name)
	}
	return names
}

func judgeProfiles(result *record.Result, chosen []string) []record.ClientProfile {
	var judged []record.ClientProfile
	for _, p := range builtInProfiles().Profiles {
		if len(chosen) > 0 && !slices.Contains(chosen, p.Name) {
			continue
		}
		var requirements []record.Requirement
		for _, id := range slices.Concat(p.Required, p.Recommended) {
			status, reason := profileRequirements[id].judge(result)
			requirements = append(requirements, record.Requirement{
				ID: id, Title: profileRequirements[id].title, Required: slices.Contains(p.Required, id), Status: status, Reason: reason,
			})
		}
		judged = append(judged, record.ClientProfile{
			Name: p.Name, Title: p.Title, Status: fitOf(requirements),
			Date: builtInProfiles().Date, Source: builtInProfiles().Source, Requirements: requirements, Note: p.Note,
		})
	}
	return judged
}

func fitOf(requirements []record.Requirement) record.Fit {
	some := func(required bool, status record.Status) bool {
		return slices.ContainsFunc(requirements, func(r record.Requirement) bool { return r.Required == required && r.Status == status })
	}
	switch {
	case some(true, record.StatusFailed):
		return record.FitIncompatible
	case some(true, record.StatusNotReached):
		return record.FitUnknown
	case some(false, record.StatusFailed):
		return record.FitWarnings
	}
	return record.FitCompatible
}
