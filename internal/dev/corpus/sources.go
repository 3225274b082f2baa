// Package corpus turns public repositories and installed packages into real,
// harmless tool results, on which false findings are counted.
package corpus

import (
	_ "embed"
	"fmt"
	"strings"
)

// Part says what a source may be used for.
type Part string

// The parts of the corpus.
const (
	Fit         Part = "fit"
	Measured    Part = "measured"
	Definitions Part = "definitions"
)

// Source is a repository on GitHub at one commit.
type Source struct {
	Part Part
	// AboutAgents is set for a source whose subject is AI agents or models.
	AboutAgents bool
	Name        string // owner/repository
	Commit      string
	Folder      string // empty for the whole repository
}

//go:embed sources.txt
var manifest string

// Sources returns the sources of one part. A fault in the manifest is a bug.
func Sources(part Part) (sources []Source) {
	for line := range strings.Lines(manifest) {
		fields := strings.Fields(line)
		if len(fields) == 0 || strings.HasPrefix(line, "#") {
			continue
		}
		if len(fields) != 4 && len(fields) != 5 {
			panic(fmt.Sprintf("sources.txt: want a part, a topic, a repository and a commit: %q", line))
		}
		if Part(fields[0]) == part {
			sources = append(sources, Source{part, fields[1] == "agents", fields[2], fields[3], strings.Join(fields[4:], "")})
		}
	}
	return sources
}

// fileName is the source's name as that of one file.
func (s Source) fileName() string { return strings.ReplaceAll(s.Name, "/", "+") }
