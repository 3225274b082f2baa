package admin

import (
	"cmp"
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/mcpvigil/mcpvigil/configs"
	"github.com/mcpvigil/mcpvigil/internal/app/monitor"
	"github.com/mcpvigil/mcpvigil/internal/base/network"
	"github.com/mcpvigil/mcpvigil/internal/base/text"
)

// actorHeader names who acts with the admin token. Many share that token, so the name is not verified.
const actorHeader = "Mcpvigil-Actor"

// The values of User.Via.
const (
	viaAdminToken = "admin-token"
	viaToken      = "token"
	viaSSO        = "sso"
	viaLocal      = "local"
)

// User is who makes a request.
type User struct {
	// Name is what the audit log records.
	Name string            `json:"name"`
	Role configs.AdminRole `json:"role"`
	// Via is token or sso, which verify the name, or else admin-token or local.
	Via string `json:"via"`
}

func (u User) verified() bool { return u.Via == viaToken || u.Via == viaSSO }

type userKey struct{}

func withUser(r *http.Request, user User) *http.Request {
	return r.WithContext(context.WithValue(r.Context(), userKey{}, user))
}

// userOf has no role for a request that nobody signed in.
func userOf(r *http.Request) User {
	user, _ := r.Context().Value(userKey{}).(User)
	return user
}

func actorOf(r *http.Request) string { return userOf(r).Name }

func claimedActor(r *http.Request) string {
	actor, err := url.PathUnescape(r.Header.Get(actorHeader))
	if err != nil {
		actor = r.Header.Get(actorHeader)
	}
	return fmt.Sprintf("%.100s", cmp.Or(text.Line(actor), "api"))
}

func (api) me(r *http.Request) (any, error) { return userOf(r), nil }

// authenticate reads the config for each request, so that a reload revokes a token at once.
func authenticate(options Options, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		config := options.Monitor.Config()
		user, known := tokenUser(r, config.AdminTokens, options.Tokens)
		// An SSO proxy may send a bearer of its own beside the header.
		if !known {
			user, known = ssoUser(r, config.AdminSSO)
		}
		if !known {
			w.Header().Set("WWW-Authenticate", `Bearer realm="mcpvigil"`)
			writeError(w, &Error{http.StatusUnauthorized, whyUnknown(r, config.AdminSSO)})
			return
		}
		// A browser adds the proxy's cookie to any page's request, which it never does with a token.
		if user.Via == viaSSO && new(http.CrossOriginProtection).Check(r) != nil {
			writeError(w, &Error{http.StatusForbidden, "a change must come from mcpvigil's own pages, or carry a token"})
			return
		}
		next.ServeHTTP(w, withUser(r, user))
	})
}

func tokenUser(r *http.Request, named []configs.AdminToken, adminTokens []string) (User, bool) {
	scheme, given, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if given = strings.TrimSpace(given); given == "" || !strings.EqualFold(scheme, "Bearer") {
		return User{}, false
	}
	digest := sha256.Sum256([]byte(given))
	matches := func(token string) bool {
		wanted := sha256.Sum256([]byte(token))
		return subtle.ConstantTimeCompare(digest[:], wanted[:]) == 1
	}
	for _, token := range named {
		if matches(token.Token) {
			return User{token.Name, token.Role, viaToken}, true
		}
	}
	name := claimedActor(r)
	if slices.ContainsFunc(named, func(token configs.AdminToken) bool { return strings.EqualFold(token.Name, name) }) {
		name += " (admin token)"
	}
	return User{name, configs.AdminOperator, viaAdminToken}, slices.ContainsFunc(adminTokens, matches)
}

// fromProxy goes by the connection alone, since anyone can write X-Forwarded-For.
func fromProxy(r *http.Request, sso configs.AdminSSO) bool {
	peer, err := netip.ParseAddrPort(r.RemoteAddr)
	return err == nil && network.Contains(sso.From, peer.Addr())
}

func ssoUser(r *http.Request, sso configs.AdminSSO) (User, bool) {
	// A second header shows a proxy that adds its own to the browser's, rather than replace it.
	names := r.Header.Values(sso.Header)
	if !fromProxy(r, sso) || len(names) != 1 || strings.TrimSpace(names[0]) == "" {
		return User{}, false
	}
	user := User{fmt.Sprintf("%.100s", text.Line(names[0])), configs.AdminViewer, viaSSO}
	// Equal lengths keep a letter such as the Kelvin sign from folding into an operator's name.
	if slices.ContainsFunc(sso.Operators, func(name string) bool { return len(name) == len(names[0]) && strings.EqualFold(name, names[0]) }) {
		user.Role = configs.AdminOperator
	}
	for group := range strings.SplitSeq(strings.Join(r.Header.Values(sso.GroupsHeader), ","), ",") {
		if group = strings.TrimSpace(group); group != "" && slices.Contains(sso.OperatorGroups, group) {
			user.Role = configs.AdminOperator
		}
	}
	return user, true
}

func whyUnknown(r *http.Request, sso configs.AdminSSO) string {
	switch sent := len(r.Header.Values(sso.Header)); {
	case sent > 0 && !fromProxy(r, sso):
		return fmt.Sprintf("%s is ignored, as %s is not in admin_sso.from; sign in through the proxy, or send a token as a bearer", sso.Header, r.RemoteAddr)
	case sent > 0:
		return sso.Header + " must name one user; have the proxy replace the header"
	}
	return "send the admin token as a bearer: MCPVIGIL_ADMIN_TOKEN, else the file admin-token in the data folder; or one of admin_tokens"
}

// needsOperator goes by the method, so that a new route is guarded without a list to add it to.
// The backup is the one read that holds the data folder's keys.
func (r route) needsOperator() bool { return r.method != http.MethodGet || r.path == "backup" }

// authorized refuses a viewer before the request is looked at.
func (r route) authorized(refusals *monitor.Refusals) route {
	if !r.needsOperator() {
		return r
	}
	handle := r.handle
	r.handle = func(request *http.Request) (any, error) {
		user := userOf(request)
		if user.Role == configs.AdminOperator {
			return handle(request)
		}
		asked := fmt.Sprintf("%s %.200s", r.method, text.Line(strings.TrimPrefix(request.URL.Path, apiRoot)))
		refusals.Note(user.Name, request.PathValue("name"), asked)
		return nil, &Error{http.StatusForbidden, fmt.Sprintf("%s is a viewer, and %s needs an operator", user.Name, asked)}
	}
	return r
}
