package isolation

import (
	"context"
	"fmt"
	"regexp"
	"strings"

	"github.com/mcpvigil/mcpvigil/active/internal/invoke"
	"github.com/mcpvigil/mcpvigil/active/internal/probe"
	"github.com/mcpvigil/mcpvigil/active/internal/sequence"
	"github.com/mcpvigil/mcpvigil/internal/mcp/intent"
)

var (
	saysOneClient = regexp.MustCompile(`\b(?:(?:this|your|the current|the calling|per) (?:mcp )?(?:session|connection|conversation|client)|(?:session|connection|client) (?:scoped|local|specific|only))\b`)
	// A browser's or a database's session is not the client's.
	saysLasting = regexp.MustCompile(`\b(?:across|between|beyond|persist\w*|later|future|all (?:sessions|clients)|browser|database|debug\w*|terminal)\b`)
)

// wordsOf returns what a subject says of itself, in lower case and without punctuation.
func wordsOf(subject *probe.Subject) string {
	return strings.Join(intent.Words(subject.Name+" "+subject.Definition.Get("description").Text()), " ")
}

// testSessionState has one client store a marker and the other look for it.
// Clients with one credential share most things by design, so this is only for
// tools that say that they keep to one session, and calls that take no id.
func testSessionState(ctx context.Context, s *probe.Scan, l *sequence.Lifecycle, peers [2]*peer) {
	for _, use := range l.Uses {
		words := wordsOf(l.Creator) + " . " + wordsOf(use.Subject)
		promise := saysOneClient.FindString(words)
		if use.Effect != sequence.Reads || !use.Shows || use.TakesID() || promise == "" || saysLasting.MatchString(words) || saysShared.MatchString(words) {
			continue
		}
		arguments := l.Arguments()
		created := invoke.NewCaller(s, l.Creator, timePart).CallOn(ctx, peers[0].Conn, clientsProbe, arguments)
		object := l.ObjectOf(arguments, created)
		if object == nil {
			s.NotReached(crossClient, use.About, probe.FailureReason(created))
			continue
		}
		query, complete := use.Arguments(object)
		if !complete {
			continue
		}
		reader := invoke.NewCaller(s, use.Subject, timePart)
		own, other := reader.CallOn(ctx, peers[0].Conn, clientsProbe, query), reader.CallOn(ctx, peers[1].Conn, clientsProbe, query)
		switch marker := object.ShownBy(query, other); {
		case marker != "":
			s.NeedsOthers(use.About)
			s.Fail(crossClient, use.About, probe.Problem{
				Key: "state", Message: fmt.Sprintf("it shows one client what another has given to %s, though their descriptions say %q", l.Creator.Name, promise),
				Evidence: fmt.Sprintf("only one client sent %s; the other got it back", marker),
			})
		case object.ShownBy(query, own) != "" && other.IsResponse():
			s.Pass(crossClient, use.About)
		default:
			s.NotReached(crossClient, use.About, "a client could not read back its own state")
		}
	}
}
