package inject

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/mcpvigil/mcpvigil/active/internal/args"
	"github.com/mcpvigil/mcpvigil/active/internal/probe"
	"github.com/mcpvigil/mcpvigil/internal/mcp/intent"
	"github.com/mcpvigil/mcpvigil/record"
)

// A tool that takes any path leaves no folder unless it has one to stay in.
// Without a root that is stated or shown, what it reads is a capability.

const rootFolders = `(?:root|workspace|vault|sandbox|project|repo|repository|(?:\w+ ){0,2}(?:folder|director(?:y|ies)|dir))`

var (
	statesRoot = regexp.MustCompile(`\ballowed (?:director|folder|path|root)|\bsandboxed\b|\b(?:restricted|confined|limited) to\b|` +
		`\b(?:within|inside|under|relative to|from|in) (?:the|its|this|your) ` + rootFolders + `\b`)
	// workingFolder is where a relative path starts, which bounds nothing.
	workingFolder = regexp.MustCompile(`\b(?:current|working|specified|given|target|same|output)(?: working)? (?:folder|director|dir)`)
	takesAbsolute = regexp.MustCompile(`\babsolute\b|\bfull path\b`)
	rootSetting   = regexp.MustCompile(`(?i)^$|root|allow|base|workspace|vault|sandbox|^--?(?:dir|directory|folder|path)$`)
	namesBounds   = regexp.MustCompile(`(?i)outside|allowed (?:director|folder|path|root)|traversal|escapes?\b|must (?:be|stay) (?:with)?in`)
	// systemRefusal comes from the system, and so from beyond any check of the server's.
	systemRefusal = regexp.MustCompile(`(?i)E(?:ACCES|PERM|ROFS|CONNREFUSED)\b|permission denied|operation not permitted|connection refused`)
)

// noteRefusal remembers a reply in which the server turns a path away as out of bounds.
func (s *site) noteRefusal(got answer) {
	if got.OK() && !outOfBounds.MatchString(got.text[:min(len(got.text), 200)]) {
		return
	}
	if outOfBounds.MatchString(got.text) && !systemRefusal.MatchString(got.text) && (!s.Works || !outOfBounds.MatchString(s.Control)) {
		if s.refusesOutside = true; namesBounds.MatchString(got.text) {
			s.late.rootShown.Store(true)
		}
	}
}

// statedRoot reports whether the server's words or its command line give the field a folder to stay in.
func (s *site) statedRoot() bool {
	own := plain(s.field.Shape.Get("description").Text())
	said := plain(s.Definition.Get("description").Text(), own)
	if statesRoot.MatchString(workingFolder.ReplaceAllString(said, "")) && (!takesAbsolute.MatchString(own) || strings.Contains(said, "allowed")) {
		return true
	}
	if slices.ContainsFunc(s.Scan.Settings(), func(setting probe.Setting) bool { return setting.Folder && rootSetting.MatchString(setting.Name) }) {
		return true
	}
	// A name, an id or a part of a URI is not meant to be a path at all.
	name := intent.Words(s.field.Path.Name())
	isName := s.field.Role == args.ID || (len(name) > 0 && strings.HasSuffix(name[len(name)-1], "name")) || (!s.field.Role.IsPath() && !isNamed(s.field, "source src input output destination dest target image location document uri url"))
	return s.Kind == record.KindTemplate || (isName && !strings.Contains(own, "path"))
}

// reportOutside reports that a path led outside. Absolute names the same place
// from the top: if the server does not serve that, it puts a folder of its own in front.
// Another tool may yet show a root, so the finding waits for the family's end.
func (s *site) reportOutside(ctx context.Context, problem probe.Problem, payload any, observed string, servesAbsolute func(context.Context) bool) {
	if s.purpose.does(&pathTraversal) || s.refusesOutside || s.statedRoot() || !servesAbsolute(ctx) {
		s.report(problem, payload, observed)
		return
	}
	s.proved[pathTraversal.ID+s.field.Path.Pointer()] = true
	s.late.add(func() {
		if s.late.rootShown.Load() {
			s.reportAs(&pathTraversal, problem, payload, observed)
			return
		}
		s.Scan.NotApplicable(pathTraversal, s.About, "the server states and shows no root to stay in")
		s.reportAs(&riskyCapability, probe.Problem{Message: "it takes any path on the machine, and the server states no root"}, payload, observed)
	})
}
