package admin

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/mcpvigil/mcpvigil/internal/base/clock"
	"github.com/mcpvigil/mcpvigil/internal/store/datadir"
	"github.com/mcpvigil/mcpvigil/storage"
)

// connectTimeout covers a daemon that is starting or draining, and another command that has the store locked.
const connectTimeout = 45 * time.Second

// Client calls the API of a data folder: the daemon's if one runs, else the
// same handlers on the store itself. It chooses afresh for each call, so it
// never keeps a daemon from starting.
type Client struct {
	DataDir string
	// Remote, if set, is asked instead.
	Remote *Remote
	// Actor is who the audit log names.
	Actor  string
	Logger *slog.Logger
}

// Path joins the escaped parts of a route, and a query without its empty values.
func Path(query url.Values, parts ...string) string {
	for i, part := range parts {
		parts[i] = url.PathEscape(part)
	}
	given := url.Values{}
	for name, values := range query {
		if len(values) > 0 && values[0] != "" {
			given[name] = values
		}
	}
	return strings.TrimSuffix(strings.Join(parts, "/")+"?"+given.Encode(), "?")
}

// Get decodes the answer to a GET.
func Get[T any](ctx context.Context, c Client, path string) (T, error) {
	return Call[T](ctx, c, http.MethodGet, path, nil)
}

// Call sends body, if there is one, as JSON, and decodes the answer.
func Call[T any](ctx context.Context, c Client, method, path string, body any) (answer T, err error) {
	var out bytes.Buffer
	if err := c.Stream(ctx, method, path, body, &out); err != nil {
		return answer, err
	}
	if err := json.Unmarshal(out.Bytes(), &answer); err != nil {
		return answer, fmt.Errorf("the daemon's answer cannot be read: %w", err)
	}
	return answer, nil
}

// Stream copies the answer to out. A refusal is an *Error.
func (c Client) Stream(ctx context.Context, method, path string, body any, out io.Writer) error {
	var content []byte
	var err error
	if body != nil {
		if content, err = json.Marshal(body); err != nil {
			return err
		}
	}
	for deadline := time.Now().Add(connectTimeout); ; {
		request, err := http.NewRequestWithContext(ctx, method, apiRoot+path, bytes.NewReader(content))
		if err != nil {
			return err
		}
		request.Header.Set(actorHeader, url.PathEscape(c.Actor))
		if c.Remote != nil {
			return c.Remote.call(request, out)
		}
		if daemon, running := datadir.FindDaemon(c.DataDir); running {
			err = callDaemon(daemon, request, out)
		} else {
			err = c.callStore(request, out)
		}
		temporary := errors.Is(err, errStarting) || errors.Is(err, storage.ErrLocked) || errors.Is(err, errUnreachable)
		if !temporary || time.Now().After(deadline) {
			return err
		}
		if err := clock.Sleep(ctx, 50*time.Millisecond); err != nil {
			return err
		}
	}
}

var (
	errStarting    = errors.New("the daemon on this data folder has not finished starting")
	errUnreachable = errors.New("cannot reach the daemon")
)

// canRetry reports whether a call that met a stopping daemon can be made again.
func canRetry(request *http.Request, err error) bool {
	failure, isNetwork := errors.AsType[*net.OpError](err)
	if isNetwork && failure.Op == "dial" {
		return true
	}
	return request.Method == http.MethodGet && (isNetwork || errors.Is(err, io.EOF))
}

func callDaemon(daemon datadir.Daemon, request *http.Request, out io.Writer) error {
	if daemon.URL == "" {
		return errStarting
	}
	base, err := url.Parse(daemon.URL)
	if err != nil {
		return err
	}
	request.URL = base.ResolveReference(request.URL)
	request.Header.Set("Authorization", "Bearer "+daemon.Token)
	transport := &http.Transport{DisableKeepAlives: true, TLSClientConfig: pinned(daemon.Certificate)}
	response, err := transport.RoundTrip(request)
	if canRetry(request, err) {
		return fmt.Errorf("%w at %s: %w", errUnreachable, daemon.URL, err)
	}
	if err != nil {
		return fmt.Errorf("cannot reach the daemon at %s: %w", daemon.URL, err)
	}
	defer response.Body.Close()
	if response.StatusCode >= http.StatusMultipleChoices {
		return refusal(response.StatusCode, response.Body)
	}
	_, err = io.Copy(out, response.Body)
	return err
}

// pinned trusts the one certificate that the daemon announced, whose names
// need not include the loopback address.
func pinned(certificate []byte) *tls.Config {
	return &tls.Config{
		InsecureSkipVerify: true,
		VerifyConnection: func(state tls.ConnectionState) error {
			if !bytes.Equal(state.PeerCertificates[0].Raw, certificate) {
				return errors.New("its certificate is not the one that the daemon announced")
			}
			return nil
		},
	}
}

func refusal(status int, body io.Reader) error {
	failure := &Error{Status: status}
	if json.NewDecoder(body).Decode(failure) != nil || failure.Message == "" {
		failure.Message = bareStatus(status)
	}
	return failure
}

func bareStatus(status int) string {
	return fmt.Sprintf("the daemon answered with HTTP status %d", status)
}
