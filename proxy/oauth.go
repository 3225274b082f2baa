package proxy

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/mcpvigil/mcpvigil/internal/judge/redact"
	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
)

const (
	resourceMetadata = "/.well-known/oauth-protected-resource"
	maxMetadata      = 1 << 20
)

var metadataParameter = regexp.MustCompile(`(?i)\bresource_metadata\s*=\s*"?([^",\s]+)`)

// mapChallenge makes the metadata that a 401 or 403 names reachable through us.
func (f *inflight) mapChallenge(challenges []string) {
	for i, challenge := range challenges {
		span := metadataParameter.FindStringSubmatchIndex(challenge)
		if span == nil {
			continue
		}
		address := challenge[span[2]:span[3]]
		if ours, serverPath := f.resolveOnProxy(address); ours != nil {
			f.route.learn(serverPath, forMetadata)
		}
		document := f.resolveOnServer(address)
		if document == nil || f.forward {
			continue
		}
		f.route.learn(document.EscapedPath(), forMetadata)
		if f.route.config.RewriteResource {
			challenges[i] = challenge[:span[2]] + f.publicOrigin() + f.metadataPath(document.EscapedPath()) + challenge[span[3]:]
		} else if !strings.EqualFold(document.Host, f.r.Host) {
			f.explainResource("metadata", address)
		}
	}
}

// metadataPath is our route to a metadata document of the server.
func (f *inflight) metadataPath(serverPath string) string {
	if suffix, standard := cutSegments(serverPath, resourceMetadata); standard {
		return resourceMetadata + f.prefix + suffix
	}
	return f.prefix + serverPath
}

func (f *inflight) explainResource(what, address string) {
	if f.route.explained.CompareAndSwap(false, true) {
		f.route.logger.Warn("the server's OAuth "+what+" is not at the address that agents dial, so they may refuse to sign in; "+
			"configure the server with that address as its resource, use the forward proxy, or set rewrite_resource",
			what, redact.URL(address), "dialled", redact.URL(f.publicResource()))
	}
}

func (f *inflight) publicResource() string { return f.publicOrigin() + f.prefix + f.route.endpoint }

// readMetadata learns the OAuth endpoints that a discovery document puts on the
// server, and checks or rewrites its resource.
func (f *inflight) readMetadata(response *http.Response) {
	text, err := io.ReadAll(io.LimitReader(response.Body, maxMetadata))
	rest := io.Reader(response.Body)
	if err != nil {
		rest = readerFunc(func([]byte) (int, error) { return 0, err })
	}
	document, _ := wire.Parse(text) // what is not JSON is relayed as it is
	for name, value := range document.Members() {
		if strings.HasSuffix(name.Text(), "_endpoint") || name.Is("jwks_uri") {
			f.learnEndpoint(value.Text())
		}
	}
	if resource := document.Get("resource"); resource.Kind() == wire.String && !f.forward {
		if f.route.config.RewriteResource {
			ours, _ := json.Marshal(f.publicResource()) // a string cannot fail
			text = slices.Concat(text[:resource.Offset()], ours, text[resource.Offset()+len(resource.Raw()):])
			response.ContentLength = int64(len(text))
			response.Header.Set("Content-Length", strconv.Itoa(len(text)))
			response.Header.Del("Etag")
			response.Header.Add("Vary", "X-Forwarded-Proto")
		} else if _, covers := cutSegments(f.publicResource(), resource.Text()); !covers {
			f.explainResource("resource", resource.Text())
		}
	}
	response.Body = struct {
		io.Reader
		io.Closer
	}{io.MultiReader(bytes.NewReader(text), rest), response.Body}
}

func (f *inflight) learnEndpoint(address string) {
	if ours, serverPath := f.resolveOnProxy(address); ours != nil {
		f.route.learn(serverPath, forOAuth)
	} else if endpoint := f.resolveOnServer(address); endpoint != nil {
		f.route.learn(endpoint.EscapedPath(), forOAuth)
	}
}
