package state

import (
	"regexp"
	"slices"
	"strings"

	"github.com/mcpvigil/mcpvigil/internal/base/naming"
	"github.com/mcpvigil/mcpvigil/record"
)

// Format 1 had no instances, and neither have the batches of a replica or a
// wrapper that still runs that release. This file reads them out of the text.

// legacyWaiver is a waiver that was given before its finding had instances. It
// covers what the finding then showed.
type legacyWaiver struct {
	record.Waiver
	Message  string `json:"message"`
	Evidence string `json:"evidence"`
}

func (w *legacyWaiver) covering(in *record.Instance, seen *record.Finding) *record.Waiver {
	if w == nil {
		return nil
	}
	// Content that was cut shows only that the start is the same.
	start, wasCut := strings.CutSuffix(in.Content, "…")
	if (shows(w.Evidence, start) || shows(w.Message, start)) && (!wasCut || seen.Evidence == w.Evidence) {
		return new(w.Waiver)
	}
	return nil
}

var (
	placeholder = regexp.MustCompile(`\[REDACTED:([^:\]]+):[0-9a-f]+\]`)
	quotation   = regexp.MustCompile(`: “(.+)”$`)
)

// quotedContents returns the secrets or the passage that a finding of format 1 is about.
func quotedContents(f *record.Finding) (contents []string) {
	switch f.Rule {
	case "leak/secret", "leak/personal-data", "leak/cross-target-secret":
		for _, match := range placeholder.FindAllStringSubmatch(f.Evidence, -1) {
			if strings.Contains(f.Message, "("+match[1]+")") && !slices.Contains(contents, match[0]) {
				contents = append(contents, match[0])
			}
		}
	case "security/result-injection", "security/tool-poisoning":
		if match := quotation.FindStringSubmatch(f.Message); match != nil {
			contents = append(contents, match[1])
		}
	}
	return contents
}

// deriveInstances gives instances to a finding about content that has none. If
// they are required and its text names none, all of its evidence is one.
func deriveInstances(f *record.Finding, required bool) {
	if f.Instances != nil {
		return
	}
	contents := quotedContents(f)
	if len(contents) == 0 && required && f.Evidence != "" {
		contents = []string{strings.Join(strings.Fields(f.Evidence), " ")}
	}
	for _, content := range contents {
		f.Instances = new(append(record.Instances(f.Instances.All()), record.Instance{
			ID: naming.InstanceID(content), Content: content, Message: f.Message, Severity: f.Severity, Pointer: f.Pointer,
			State: f.State, Count: 1, FirstSeen: f.LastSeen, LastSeen: f.LastSeen, // the text is that of the last sighting
		}))
	}
}

// upgrade prepares an entry without instances for a sighting with some.
func (e *entry) upgrade() {
	deriveInstances(&e.Finding, false)
	if e.Waiver == nil || e.Waiver.AllInstances {
		return
	}
	e.Legacy = &legacyWaiver{*e.Waiver, e.Message, e.Evidence}
	for i := range e.Instances.All() {
		(*e.Instances)[i].Waiver = e.Waiver
	}
}
