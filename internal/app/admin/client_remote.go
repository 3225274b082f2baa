package admin

import (
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/mcpvigil/mcpvigil/configs"
	"github.com/mcpvigil/mcpvigil/internal/judge/redact"
)

// TokenVariable holds the token for a daemon that is reached by its URL.
const TokenVariable = "MCPVIGIL_ADMIN_TOKEN"

// Remote is a daemon that is reached by its URL, without its data folder.
type Remote struct {
	base      *url.URL
	token     string
	transport *http.Transport
}

// NewRemote takes an admin listener's URL, which may have a proxy's path
// prefix. caFile, if set, is a private CA that signed its certificate.
func NewRemote(address, token, caFile string) (*Remote, error) {
	base, err := url.Parse(strings.TrimSpace(address))
	if err != nil || base.Host == "" || (base.Scheme != "http" && base.Scheme != "https") || base.User != nil || base.RawQuery != "" {
		return nil, fmt.Errorf("%q is not an admin listener's URL; write one like http://127.0.0.1:8471, and put the token in %s", redact.URL(address), TokenVariable)
	}
	base = &url.URL{Scheme: base.Scheme, Host: base.Host, Path: strings.TrimSuffix(strings.TrimRight(base.Path, "/"), "/api/v1")}
	if token = strings.TrimSpace(token); strings.ContainsFunc(token, func(c rune) bool { return c < ' ' }) {
		return nil, errors.New(TokenVariable + " holds a line break or a control character")
	}
	trust, err := configs.ClientTLS{CAFile: caFile}.Load()
	if err != nil {
		return nil, err
	}
	const connect = 10 * time.Second
	return &Remote{base, token, &http.Transport{
		Proxy: http.ProxyFromEnvironment, DialContext: (&net.Dialer{Timeout: connect}).DialContext,
		TLSClientConfig: trust, TLSHandshakeTimeout: connect, DisableKeepAlives: true,
	}}, nil
}

func (r *Remote) String() string { return r.base.String() }

// call follows no redirect, which could take the token elsewhere.
func (r *Remote) call(request *http.Request, out io.Writer) (err error) {
	if request.URL, err = url.Parse(r.String() + request.URL.RequestURI()); err != nil {
		return err
	}
	if r.token != "" {
		request.Header.Set("Authorization", "Bearer "+r.token)
	}
	response, err := r.transport.RoundTrip(request)
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
		return fmt.Errorf("%w at %s: %w; pass its CA with --admin-ca", errUnreachable, r, err)
	} else if err != nil {
		return fmt.Errorf("%w at %s: %w", errUnreachable, r, err)
	}
	defer response.Body.Close()
	switch status := response.StatusCode; {
	case status == http.StatusUnauthorized && r.token == "":
		return &Error{status, fmt.Sprintf("%s needs a token; set %s", r, TokenVariable)}
	case status == http.StatusUnauthorized:
		return &Error{status, fmt.Sprintf("%s does not accept the token in %s", r, TokenVariable)}
	case status >= http.StatusMultipleChoices && status < http.StatusBadRequest:
		return &Error{status, fmt.Sprintf("%s redirects to %q; give that address, or have a sign-in proxy let requests with a token through",
			r, redact.URL(response.Header.Get("Location")))}
	case status >= http.StatusBadRequest:
		return r.refusal(response)
	}
	_, err = io.Copy(out, response.Body)
	return err
}

func (r *Remote) refusal(response *http.Response) error {
	err := refusal(response.StatusCode, io.LimitReader(response.Body, 1<<20))
	if failure, _ := errors.AsType[*Error](err); failure.Message == bareStatus(failure.Status) {
		failure.Message = fmt.Sprintf("%s answered with HTTP status %d; is that the admin listener, by default on port 8471?", r, failure.Status)
	}
	return err
}
