package oauth

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/oauthex"

	"github.com/mcpvigil/mcpvigil/internal/judge/redact"
	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
)

// Document is metadata, or why there is none.
type Document struct {
	wire.Value
	// Address is where it was found.
	Address string
	// Failure says what was tried, if there is no document.
	Failure string
	// Undecided is set if an address could not be asked, so that the document may yet exist.
	Undecided bool
}

// Texts returns a member that is a list of strings.
func (d Document) Texts(name string) (all []string) {
	for item := range d.Get(name).Items() {
		all = append(all, item.Text())
	}
	return all
}

// Challenge returns the parameters of a refusal's Bearer challenge, or nil if it has none.
func Challenge(header http.Header) map[string]string {
	challenges, _ := oauthex.ParseWWWAuthenticate(header.Values("Www-Authenticate")) // a broken one is none
	for _, challenge := range challenges {
		if strings.EqualFold(challenge.Scheme, "bearer") {
			if challenge.Params == nil {
				return map[string]string{}
			}
			return challenge.Params
		}
	}
	return nil
}

// Origin returns the server's scheme and host. Before 2025-06-18 that was also the issuer.
func (c *Client) Origin() string { return c.target.Scheme + "://" + c.target.Host }

// Resource returns the server's canonical address.
func (c *Client) Resource() string {
	return c.Origin() + strings.TrimSuffix(c.target.EscapedPath(), "/")
}

// Covers reports whether a resource names the server, or a part of its origin that holds it,
// or the address under which our own proxy serves it.
func (c *Client) Covers(resource string) bool {
	named, err := url.Parse(resource)
	if err != nil || named.Fragment != "" {
		return false
	}
	if c.servedAt != nil && c.servedAt(named) {
		return true
	}
	folder := func(address *url.URL) string {
		port := map[string]string{"http": ":80", "https": ":443"}[address.Scheme]
		return address.Scheme + "://" + strings.TrimSuffix(strings.ToLower(address.Host), port) + strings.TrimSuffix(address.EscapedPath(), "/") + "/"
	}
	return strings.HasPrefix(folder(c.target), folder(named))
}

const wellKnownResource = "/.well-known/oauth-protected-resource"

// ResourceMetadata fetches the document of RFC 9728 from the address that a
// challenge named, or else from the well-known ones.
func (c *Client) ResourceMetadata(ctx context.Context, named string) Document {
	if named != "" && !c.isOnProxy(named) {
		return c.first(ctx, "", named)
	}
	addresses := []string{c.Origin() + wellKnownResource + strings.TrimSuffix(c.target.EscapedPath(), "/"), c.Origin() + wellKnownResource}
	if onProxy, err := url.Parse(named); err == nil && named != "" {
		// A server may also derive the document's path from its public address.
		addresses = append(addresses, c.Origin()+onProxy.EscapedPath(), named)
	}
	return c.first(ctx, "resource", addresses...)
}

// isOnProxy reports whether the address of a document is on our own proxy,
// which need not be running, and would only relay the server's.
func (c *Client) isOnProxy(document string) bool {
	address, err := url.Parse(strings.Replace(document, wellKnownResource, "", 1))
	return err == nil && c.servedAt != nil && !c.isOwn(address) && c.servedAt(address)
}

// IssuerMetadata fetches an authorization server's document of RFC 8414 or OpenID Connect.
func (c *Client) IssuerMetadata(ctx context.Context, issuer string) Document {
	parsed, err := url.Parse(issuer)
	if err != nil || parsed.Host == "" {
		return Document{Failure: fmt.Sprintf("%q is not a URL", issuer)}
	}
	origin, path := parsed.Scheme+"://"+parsed.Host, strings.TrimSuffix(parsed.EscapedPath(), "/")
	return c.first(ctx, "issuer", origin+"/.well-known/oauth-authorization-server"+path,
		origin+"/.well-known/openid-configuration"+path, origin+path+"/.well-known/openid-configuration")
}

// first returns the first document that has the member, if one is named: some
// servers answer any path with JSON.
func (c *Client) first(ctx context.Context, member string, addresses ...string) (missing Document) {
	var failures []string
	for _, address := range slices.Compact(addresses) {
		document, status, err := c.exchange(ctx, http.MethodGet, address, "")
		switch shown := redact.URL(address); {
		case err != nil:
			missing.Undecided = true
			failures = append(failures, fmt.Sprintf("%s: %v", shown, err))
		case status == http.StatusOK && document.Kind() == wire.Object && (member == "" || document.Get(member).Exists()):
			return Document{Value: document, Address: shown}
		default:
			missing.Undecided = missing.Undecided || status == http.StatusTooManyRequests || status > http.StatusNotImplemented
			failures = append(failures, fmt.Sprintf("%s gave HTTP %d and no metadata", shown, status))
		}
	}
	missing.Failure = strings.Join(failures, "; ")
	return missing
}

// exchange sends JSON, or nothing, and reads JSON.
func (c *Client) exchange(ctx context.Context, method, address, body string) (wire.Value, int, error) {
	request, err := http.NewRequestWithContext(ctx, method, address, strings.NewReader(body))
	if err != nil {
		return wire.Value{}, 0, fmt.Errorf("%w: the address is not a URL", ErrOutOfBounds)
	}
	request.Header.Set("Accept", "application/json")
	if body != "" {
		request.Header.Set("Content-Type", "application/json")
	}
	response, err := c.http.Do(request)
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		return wire.Value{}, 0, wrapped.Err
	} else if err != nil {
		return wire.Value{}, 0, err
	}
	defer response.Body.Close()
	raw, err := io.ReadAll(response.Body)
	if _, cut := errors.AsType[*http.MaxBytesError](err); cut {
		err = errors.New("the reply was cut at the limit of 1 MiB")
	}
	document, _ := wire.Parse(raw) // what is not JSON is no document
	return document, response.StatusCode, err
}
