package isolation

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/mcpvigil/mcpvigil/active/internal/args"
	"github.com/mcpvigil/mcpvigil/active/internal/client"
	"github.com/mcpvigil/mcpvigil/active/internal/invoke"
	"github.com/mcpvigil/mcpvigil/active/internal/probe"
	"github.com/mcpvigil/mcpvigil/active/internal/sequence"
	"github.com/mcpvigil/mcpvigil/record"
)

const maxListings = 4

// testRecordedReads repeats, as both users, the recorded calls that read an
// object by its id. It needs no write. The object's own words are the marker.
func testRecordedReads(ctx context.Context, s *probe.Scan, second *secondUser) (tested bool) {
	for _, subject := range s.Subjects {
		if subject.Refusal() != "" || sequence.EffectOf(subject) != sequence.Reads {
			continue
		}
		c := invoke.NewCaller(s, subject, timePart)
		c.Escaped = true
		for _, arguments := range c.RealCalls() {
			fields, _ := c.Fields(arguments)
			at := slices.IndexFunc(fields, func(field args.Field) bool {
				_, given := args.Get(arguments, field.Path)
				kind := args.TypeOf(field.Value)
				return given && field.Role == args.ID && (kind == "string" || kind == "number")
			})
			if at >= 0 && readAsBoth(ctx, c, second, fields[at]) {
				tested = true
			}
		}
	}
	return tested
}

func readAsBoth(ctx context.Context, c *invoke.Caller, second *secondUser, id args.Field) (tested bool) {
	s, generator := c.Scan, c.Generator()
	own := c.Call(ctx, ownerProbe, id.Arguments)
	if !own.OK() {
		return false
	}
	// What an id of nothing gives too, such as a heading, is not the object's.
	generator.Risk = args.Writes
	nothing := c.Call(ctx, ownerProbe, id.With(generator.Value(id.Path.Name(), id.Shape)))
	known := tokens(probe.Text(nothing) + " " + string(args.Encode(id.Arguments)))
	content := slices.DeleteFunc(tokens(probe.Text(own)), func(word string) bool { return slices.Contains(known, word) })
	if !judged(nothing) || len(content) == 0 {
		return false
	}
	other := second.call(ctx, c.Subject, id.Arguments)
	got := tokens(probe.Text(other))
	missing := len(slices.DeleteFunc(slices.Clone(content), func(word string) bool { return slices.Contains(got, word) }))
	if !judged(other) {
		s.NotReached(crossUser, c.About, "the second user's call failed: "+probe.FailureReason(other))
		return true
	}
	// A few words may be a time or a request's id, but a view with parts withheld lacks more.
	if !other.OK() || missing > len(content)/10 {
		s.Pass(crossUser, c.About)
		return true
	}
	reason, confidence := recordedPrivacy(ctx, c, second, fmt.Sprint(id.Value))
	if confidence == "" {
		s.NotApplicable(crossUser, c.About, "taken as shared by design: nothing shows that what it reads belongs to one user")
		return true
	}
	s.NeedsOthers(c.About)
	s.Fail(crossUser, c.About, probe.Problem{
		Key: "read", Confidence: confidence, Message: "a second user can read an object that belongs to another",
		Evidence: fmt.Sprintf("both users sent %s, and got the same %d words, which a made-up id does not give\n%s",
			s.Scrub(string(args.Encode(id.Arguments)), 200), len(content)-missing, reason),
	})
	return true
}

// recordedPrivacy asks for a sign that the object has an owner, as most of what agents read has none.
func recordedPrivacy(ctx context.Context, c *invoke.Caller, second *secondUser, id string) (reason string, _ record.Confidence) {
	words := wordsOf(c.Subject)
	if saysShared.MatchString(words) && !saysPrivate.MatchString(words) {
		return "", ""
	}
	listings := slices.DeleteFunc(slices.Clone(c.Scan.Subjects), func(other *probe.Subject) bool {
		return other == c.Subject || !other.Works || other.Refusal() != "" || sequence.EffectOf(other) != sequence.Reads ||
			!sequence.Related(c.Name, other.Name) || slices.Contains(tokens(string(other.Base)), id)
	})
	for _, listing := range listings[:min(len(listings), maxListings)] {
		arguments, owner := args.Decode(listing.Base), invoke.NewCaller(c.Scan, listing, timePart)
		// Twice, as a list may be a random sample.
		var firstSees, secondSees, secondLacks int
		for range 2 {
			if names(owner.Call(ctx, ownerProbe, arguments), id) {
				firstSees++
			}
			if reply := second.call(ctx, listing, arguments); names(reply, id) {
				secondSees++
			} else if reply.OK() {
				secondLacks++
			}
		}
		switch {
		case firstSees > 0 && secondSees > 0:
			return "", ""
		case firstSees == 2 && secondLacks == 2:
			reason = listing.Name + " shows its id to the first user alone"
		}
	}
	if reason != "" {
		return reason, record.ConfidenceConfirmed
	}
	if said := saysPrivate.FindString(words) + saysOwn.FindString(words); said != "" {
		return fmt.Sprintf("its description says %q", said), record.ConfidenceLikely
	}
	return "", ""
}

func names(reply *client.Reply, id string) bool {
	text := probe.Text(reply)
	return reply.OK() && (slices.Contains(tokens(text), id) || (len(tokens(id)) > 1 && strings.Contains(text, id)))
}

// tokens returns the distinct words of the start of a text.
func tokens(text string) []string {
	const longest = 32 << 10
	words := strings.FieldsFunc(text[:min(len(text), longest)], func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '-' && r != '_'
	})
	slices.Sort(words)
	return slices.Compact(words)
}
