package probe

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"sync"

	"github.com/mcpvigil/mcpvigil/active/internal/client"
)

// access follows whether the server still accepts the scan's own credentials.
type access struct {
	accessMu sync.Mutex
	// renewals counts the tokens after the first. It is guarded by accessMu.
	renewals int

	partialMu sync.Mutex
	partial   string
}

// MarkPartial notes that the scan goes on, but has lost the means to test something.
func (s *Scan) MarkPartial(reason string) {
	s.partialMu.Lock()
	defer s.partialMu.Unlock()
	if s.partial == "" {
		s.partial = reason
	}
}

// Partial returns the first reason that MarkPartial was given.
func (s *Scan) Partial() string {
	s.partialMu.Lock()
	defer s.partialMu.Unlock()
	return s.partial
}

// Denied reports whether a reply refuses the caller, for want of credentials or of payment.
func Denied(reply *client.Reply) bool {
	return reply.Status == http.StatusUnauthorized || reply.Status == http.StatusPaymentRequired || reply.Status == http.StatusForbidden
}

// hasOwnCredentials reports whether a connection was configured with the scan's own headers.
func (s *Scan) hasOwnCredentials(config client.Config) bool {
	return config.Target.URL == s.Client.Target.URL && maps.EqualFunc(config.Header, s.Client.Header, slices.Equal)
}

// keepsCredentials reports whether a request goes out with those of its connection.
func keepsCredentials(request *client.Request) bool {
	_, replaced := request.Header["Authorization"]
	return !request.Anonymous && request.URL == "" && !replaced
}

func (s *Scan) renewalCount() int {
	s.accessMu.Lock()
	defer s.accessMu.Unlock()
	return s.renewals
}

// regainAccess follows up a denial of the scan's own credentials, which were
// sent after so many renewals. It reports whether they have been renewed since.
// If a listing that once worked is denied too, and cannot be put right, it stops the scan.
func (s *Scan) regainAccess(ctx context.Context, denial *client.Reply, renewals int) (renewed bool) {
	conn := s.shared.Load()
	if conn == nil || s.Listing == nil || ctx.Err() != nil {
		return false
	}
	s.accessMu.Lock()
	defer s.accessMu.Unlock()
	if s.renewals != renewals {
		return true
	}
	advice := "give credentials that outlast the scan, or --client-id or --interactive, whose tokens are renewed"
	if denial.Status == http.StatusPaymentRequired {
		advice = "scan again when there is quota"
	}
	control := s.guarded(conn).Ping("access")
	if len(s.Listing.Tools.Items) > 0 {
		control.Method = "tools/list"
	}
	if s.admit(ctx, control) != nil {
		return false
	}
	lost := Denied(conn.Do(ctx, s.timed(control)))
	// A server that lists for anyone shows only in its challenge that a token has expired.
	if s.Renew != nil && denial.Status != http.StatusPaymentRequired && (lost || saysExpired(denial)) {
		token, err := s.Renew(ctx, s)
		if err == nil {
			s.ownWords.add(token)
			s.Client.Renewal.Set("Bearer " + token)
			s.renewals++
			return true
		}
		lost, advice = true, "the token could not be renewed: "+err.Error()
	}
	if lost {
		s.stop(accessLost(denial, advice))
	}
	return false
}

var invalidToken = regexp.MustCompile(`(?i)invalid_token|expired`)

func saysExpired(denial *client.Reply) bool {
	return denial.Status == http.StatusUnauthorized && invalidToken.MatchString(denial.Header.Get("WWW-Authenticate"))
}

func accessLost(denial *client.Reply, advice string) error {
	return fmt.Errorf("the server stopped accepting the scan's credentials, with HTTP %d %s; %s", denial.Status, http.StatusText(denial.Status), advice)
}
