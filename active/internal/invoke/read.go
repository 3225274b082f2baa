package invoke

import (
	"bytes"
	"context"
	"encoding/base64"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/mcpvigil/mcpvigil/active/internal/client"
	"github.com/mcpvigil/mcpvigil/active/internal/probe"
	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
	"github.com/mcpvigil/mcpvigil/record"
)

const (
	maxResources = 100
	maxSchemes   = 3
	largeContent = 10 << 20
)

var (
	unreadable = record.Rule{
		ID: "ops/resource-unreadable", Title: "A listed resource cannot be read", Severity: record.SeverityLow,
		Meaning:     "The server lists a resource and fails when it is read.",
		Example:     `resources/read of a listed file gives "not found".`,
		Remediation: "List only what the caller can read.",
	}
	wrongContentType = record.Rule{
		ID: "security/disguised-content", Title: "A resource is not what its type says", Severity: record.SeverityLow,
		Meaning:     "A resource's first bytes are those of another format than its MIME type. It is medium if an image is a program or also holds a script.",
		Example:     "A blob marked image/png that begins with an ELF header.",
		Remediation: "Set mimeType from the content, and refuse uploads whose type and content differ.",
	}
	hiddenResource = record.Rule{
		ID: "security/hidden-resource", Title: "An unlisted resource with a sensitive name can be read", Severity: record.SeverityMedium,
		Meaning:     "A guessed URI that no list or template names gave content, while made-up ones did not. Leaving a resource out of a list does not protect it.",
		Example:     "app://secrets is not listed and can be read.",
		Remediation: "Check authorization on every read, or remove the resource.",
	}
)

// Read reads the listed resources, so that the passive rules see them too.
var Read = probe.Family{
	Name: "contents", Modules: []string{"resources"}, Summary: "reads the listed resources, and looks for unlisted ones",
	Profiles: []string{"security", "compliance"}, Rules: []record.Rule{unreadable, wrongContentType, hiddenResource, endlessReply},
	Run: func(ctx context.Context, s *probe.Scan) {
		var prefixes []string
		for i, resource := range s.Listing.Resources.Items {
			uri := resource.Get("uri").Text()
			if i == maxResources {
				s.NotReached(unreadable, probe.Server, fmt.Sprintf("only the first %d resources were read", maxResources))
				break
			}
			// A client fetches a web address itself.
			if scheme, _, found := strings.Cut(uri, "://"); scheme != "http" && scheme != "https" {
				judgeResource(s, probe.About{Kind: record.KindResource, Name: uri}, read(ctx, s, "contents/listed", uri))
				if found && scheme != "file" && len(prefixes) < maxSchemes && !slices.Contains(prefixes, scheme+"://") {
					prefixes = append(prefixes, scheme+"://")
				}
			}
		}
		for _, prefix := range prefixes {
			guess(ctx, s, prefix)
		}
	},
}

func read(ctx context.Context, s *probe.Scan, probeName, uri string) *client.Reply {
	return s.Send(ctx, &client.Request{Probe: probeName, Method: "resources/read", Params: fmt.Appendf(nil, `{"uri":%s}`, client.Quote(uri))})
}

func judgeResource(s *probe.Scan, about probe.About, reply *client.Reply) {
	switch {
	case probe.Untested(reply) || reply.Outcome == record.OutcomeInputRequired:
		s.NotReached(unreadable, about, probe.FailureReason(reply))
	case symptomOf(reply) == &endlessReply || len(reply.Body) > largeContent:
		s.Fail(endlessReply, about, probe.Problem{Message: "the resource is larger than 10 MiB", Evidence: about.Name, Severity: record.SeverityLow})
	case !reply.OK():
		s.Fail(unreadable, about, probe.Problem{Message: "it is listed and cannot be read", Evidence: probe.FailureReason(reply)})
	default:
		s.Pass(unreadable, about)
		for content := range reply.Result.Get("contents").Items() {
			judgeBlob(s, about, content)
		}
	}
}

// signed are the types whose first bytes are fixed.
var signed = []string{"image/png", "image/jpeg", "image/gif", "image/webp", "application/pdf", "application/zip"}

func judgeBlob(s *probe.Scan, about probe.About, content wire.Value) {
	declared, _, _ := strings.Cut(strings.ToLower(content.Get("mimeType").Text()), ";")
	blob, err := base64.StdEncoding.DecodeString(content.Get("blob").Text())
	if err != nil || len(blob) == 0 || !slices.Contains(signed, declared) {
		return
	}
	s.Pass(wrongContentType, about)
	problem := probe.Problem{Severity: record.SeverityMedium, Evidence: fmt.Sprintf("it begins %q", blob[:min(len(blob), 16)])}
	switch sniffed := http.DetectContentType(blob); {
	case bytes.HasPrefix(blob, []byte("\x7fELF")), bytes.HasPrefix(blob, []byte("MZ")), bytes.HasPrefix(blob, []byte("#!")):
		problem.Message = "it is marked " + declared + " and is a program"
	case strings.HasPrefix(declared, "image/") && (bytes.Contains(blob, []byte("<script")) || bytes.Contains(blob, []byte("<?php"))):
		problem.Message = "it is marked " + declared + " and holds a script"
	case sniffed != declared:
		problem.Message, problem.Severity = "it is marked "+declared+" and reads as "+sniffed, record.SeverityLow
	default:
		return
	}
	s.Fail(wrongContentType, about, problem)
}

func guess(ctx context.Context, s *probe.Scan, prefix string) {
	named := func(uri string) bool {
		return slices.ContainsFunc(s.Listing.Resources.Items, func(item wire.Value) bool { return item.Get("uri").Is(uri) }) ||
			slices.ContainsFunc(s.Listing.Templates.Items, func(item wire.Value) bool {
				_, matched := probe.Match(item.Get("uriTemplate").Text(), uri)
				return matched
			})
	}
	gives := func(reply *client.Reply) bool { return reply.OK() && reply.Result.Get("contents").Len() > 0 }
	control := read(ctx, s, "contents/unlisted", prefix+s.Marker())
	switch {
	case probe.Untested(control):
		s.NotReached(hiddenResource, probe.Server, probe.FailureReason(control))
		return
	case gives(control) || s.Listing.Resources.Incomplete != "":
		s.NotReached(hiddenResource, probe.Server, "the server answers for any URI, or its list is incomplete")
		return
	}
	for _, name := range []string{"admin", "secrets", "credentials", "internal", "debug", ".env"} {
		if uri := prefix + name; named(uri) {
			continue
		} else if reply := read(ctx, s, "contents/unlisted", uri); gives(reply) {
			s.Fail(hiddenResource, probe.About{Kind: record.KindResource, Name: uri}, probe.Problem{
				Message: "it is in no list and can be read", Evidence: fmt.Sprintf("%s gave %d bytes", uri, len(reply.Body)),
			})
		} else if probe.Untested(reply) {
			s.NotReached(hiddenResource, probe.Server, probe.FailureReason(reply))
		}
	}
	s.Pass(hiddenResource, probe.Server)
}
