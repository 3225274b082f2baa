package isolation

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"strings"

	"github.com/mcpvigil/mcpvigil/active/internal/client"
	"github.com/mcpvigil/mcpvigil/active/internal/invoke"
	"github.com/mcpvigil/mcpvigil/active/internal/probe"
	"github.com/mcpvigil/mcpvigil/active/internal/sequence"
	"github.com/mcpvigil/mcpvigil/internal/judge/redact"
)

// secondUser is a connection with the second credential.
type secondUser struct {
	probe.Conn
	scan *probe.Scan
}

// signInSecond's error is the reason of a check that is not reached.
func signInSecond(ctx context.Context, s *probe.Scan) (*secondUser, error) {
	given := s.Client.Target.Active.SecondHeaders
	if len(given) == 0 {
		return nil, errors.New("not tested: it needs a second user's credential, given as --second-token TOKEN")
	}
	if address, err := url.Parse(s.Client.Target.URL); err != nil || address.User != nil || hasSecret(address.Query()) {
		return nil, errors.New("not tested: the URL holds a credential, which the second user would send too")
	}
	// With any credential of the first, the server may take the second user for the first.
	header, differs := http.Header{}, false
	for name, values := range s.Client.Header {
		if !isCredential(name) {
			header[name] = values
		}
	}
	for name, value := range given {
		header.Set(name, value)
		differs = differs || value != s.Client.Header.Get(name)
	}
	if !differs {
		return nil, errors.New("not tested: the second credential is the scan's own")
	}
	if len(s.Client.Header) == 0 {
		return nil, errors.New("not tested: the scan has no credential of its own; give --token too")
	}
	conn, err := s.Open(ctx, sequence.SecondUserProbe, func(config *client.Config) { config.Header, config.Renewal = header, nil })
	if err != nil {
		return nil, errors.New("not tested: the second user could not connect: " + err.Error())
	}
	return &secondUser{conn, s}, nil
}

func isCredential(name string) bool {
	return strings.EqualFold(name, "Authorization") || strings.EqualFold(name, "Cookie") || redact.MayBeSecretName(name)
}

func hasSecret(query url.Values) bool {
	for name := range query {
		if redact.MayBeSecretName(name) {
			return true
		}
	}
	return false
}

func (u *secondUser) call(ctx context.Context, subject *probe.Subject, arguments any) *client.Reply {
	return invoke.NewCaller(u.scan, subject, timePart).CallOn(ctx, u.Conn, sequence.SecondUserProbe, arguments)
}

// judged reports whether the server decided on the call, rather than on the credential.
func judged(reply *client.Reply) bool {
	return !probe.Untested(reply) && !probe.ServerFailed(reply) && reply.Status != http.StatusUnauthorized &&
		!strings.Contains(reply.Header.Get("WWW-Authenticate"), "insufficient_scope")
}
