package assess

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/mcpvigil/mcpvigil/internal/base/textfile"
	"github.com/mcpvigil/mcpvigil/internal/base/yamlfile"
	"github.com/mcpvigil/mcpvigil/record"
)

// Selector picks findings. Every field that is set must match, and * in one
// stands for any text.
type Selector struct {
	ID, Rule, Target, Subject string
	// Instances are ids, parted by spaces. A finding that has any other instance is not picked.
	Instances string
}

// Waiver is one entry of a waiver file.
type Waiver struct {
	record.Waiver
	Selector
}

// Matches reports whether the selector picks the finding.
func (s Selector) Matches(finding record.Finding) bool {
	return wildcard(s.ID, finding.ID) && wildcard(s.Rule, finding.Rule) &&
		wildcard(s.Target, finding.Target) && wildcard(s.Subject, finding.Subject) && s.listsInstances(finding)
}

func (s Selector) listsInstances(finding record.Finding) bool {
	unlisted := func(in record.Instance) bool { return !slices.Contains(strings.Fields(s.Instances), in.ID) }
	return s.Instances == "" || finding.Instances != nil && finding.InstancesOmitted == 0 && !slices.ContainsFunc(*finding.Instances, unlisted)
}

func (s Selector) String() string {
	return strings.Join(strings.Fields(s.ID+" "+s.Rule+" "+s.Target+" "+s.Subject), " ")
}

// wildcard is not path.Match, as subjects are URIs with slashes, brackets and question marks.
func wildcard(pattern, text string) bool {
	part, rest, more := strings.Cut(pattern, "*")
	if !more {
		return pattern == "" || pattern == text
	}
	text, found := strings.CutPrefix(text, part)
	for found {
		if part, rest, more = strings.Cut(rest, "*"); !more {
			return strings.HasSuffix(text, part)
		}
		_, text, found = strings.Cut(text, part)
	}
	return false
}

func inForce(waiver record.Waiver, now time.Time) bool { return now.Before(waiver.Expires) }

func waive(findings []record.Finding, waivers []Waiver, now time.Time) {
	for i := range findings {
		finding := &findings[i]
		if finding.Waiver != nil && !now.IsZero() && !inForce(*finding.Waiver, now) {
			finding.Waiver = nil
		}
		if at := slices.IndexFunc(waivers, func(w Waiver) bool { return inForce(w.Waiver, now) && w.Matches(*finding) }); at >= 0 {
			finding.Waiver = new(waivers[at].Waiver)
		}
	}
}

// IdleWaivers describes the waivers that have expired or match no finding.
func IdleWaivers(findings []record.Finding, waivers []Waiver, now time.Time) []string {
	var notes []string
	for _, waiver := range waivers {
		if !inForce(waiver.Waiver, now) {
			notes = append(notes, fmt.Sprintf("%s's waiver of %s expired on %s", waiver.Owner, waiver.Selector, waiver.Expires.Format(time.DateOnly)))
		} else if !slices.ContainsFunc(findings, waiver.Matches) {
			notes = append(notes, fmt.Sprintf("%s's waiver of %s matches no finding", waiver.Owner, waiver.Selector))
		}
	}
	return notes
}

type waiverEntry struct {
	ID        *string  `yaml:"id"`
	Rule      *string  `yaml:"rule"`
	Target    *string  `yaml:"target"`
	Subject   *string  `yaml:"subject"`
	Instances []string `yaml:"instances"`
	Owner     string   `yaml:"owner"`
	Reason    string   `yaml:"reason"`
	Expires   string   `yaml:"expires"`
}

// ReadWaivers reads a YAML or JSON file of waivers.
func ReadWaivers(path string) ([]Waiver, error) {
	text, err := textfile.Read(path)
	if err != nil {
		return nil, err
	}
	var content struct {
		Waivers []waiverEntry `yaml:"waivers"`
	}
	file, err := yamlfile.Decode(path, text, &content, nil)
	if err != nil {
		return nil, err
	}
	var waivers []Waiver
	var problems []error
	for i, entry := range content.Waivers {
		waiver, key, err := entry.waiver()
		if err != nil {
			problems = append(problems, file.Locate("waivers."+strconv.Itoa(i)+"."+key, err))
		}
		waivers = append(waivers, waiver)
	}
	return waivers, errors.Join(problems...)
}

// waiver checks the entry. With an error it returns the key at fault.
func (e waiverEntry) waiver() (waiver Waiver, key string, err error) {
	trim := strings.TrimSpace
	for _, field := range []struct {
		key         string
		given, into *string
	}{{"id", e.ID, &waiver.ID}, {"rule", e.Rule, &waiver.Rule}, {"target", e.Target, &waiver.Target}, {"subject", e.Subject, &waiver.Subject}} {
		if field.given == nil {
			continue
		}
		if *field.into = trim(*field.given); *field.into == "" {
			return waiver, field.key, fmt.Errorf("%s is empty; leave it out to cover any, or name one finding by its id", field.key)
		}
	}
	waiver.Owner, waiver.Reason = trim(e.Owner), trim(e.Reason)
	waiver.Instances = trim(strings.Join(e.Instances, " "))
	expires := trim(e.Expires)
	switch {
	case strings.Trim(waiver.String(), "*/ ") == "":
		return waiver, "rule", errors.New("this waiver would cover every finding; give it an id, a rule, a target or a subject")
	case e.Instances != nil && waiver.Instances == "":
		return waiver, "instances", errors.New("instances is empty; list their ids, or leave it out to cover any")
	case waiver.Owner == "":
		return waiver, "owner", errors.New("this waiver needs an owner")
	case waiver.Reason == "":
		return waiver, "reason", errors.New("this waiver needs a reason")
	case expires == "":
		return waiver, "expires", errors.New("this waiver needs an expiry, such as expires: 2027-03-31")
	}
	if day, err := time.Parse(time.DateOnly, expires); err == nil {
		waiver.Expires = day.Add(24*time.Hour - time.Second)
	} else if waiver.Expires, err = time.Parse(time.RFC3339, expires); err != nil {
		return waiver, "expires", fmt.Errorf("expires: %q is not a date such as 2027-03-31 or a time such as 2027-03-31T12:00:00Z", expires)
	}
	return waiver, "", nil
}
