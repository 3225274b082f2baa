package configs

import (
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"golang.org/x/net/http/httpguts"

	"github.com/mcpvigil/mcpvigil/internal/base/network"
	"github.com/mcpvigil/mcpvigil/internal/base/text"
)

// AdminRole is what someone may do through the admin listener.
type AdminRole string

// The values of AdminToken.Role.
const (
	// AdminViewer reads everything but the backup, and changes nothing.
	AdminViewer AdminRole = "viewer"
	// AdminOperator can do all that the admin token can.
	AdminOperator AdminRole = "operator"
)

// AdminToken is a bearer token whose name the audit log records.
type AdminToken struct {
	Name  string    `yaml:"name"`
	Role  AdminRole `yaml:"role"`
	Token string    `yaml:"token"`
}

// AdminSSO signs people in by a header that an authenticating proxy sets.
// Everyone whom the proxy lets through is a viewer, unless listed here.
type AdminSSO struct {
	// Header holds the user's name. The proxy must replace any that a browser sends.
	Header string `yaml:"header"`
	// From lists the proxy's addresses or networks. The headers mean nothing from any other.
	From []string `yaml:"from"`
	// Operators are names, compared without regard to ASCII case.
	Operators []string `yaml:"operators"`
	// GroupsHeader holds the user's groups, separated by commas.
	GroupsHeader   string   `yaml:"groups_header"`
	OperatorGroups []string `yaml:"operator_groups"`
}

// adminTokens never quotes a token.
func (p *problems) adminTokens(tokens []AdminToken) {
	for i, token := range tokens {
		key := "admin_tokens." + strconv.Itoa(i)
		if token.Name == "" || token.Name != text.Line(token.Name) || utf8.RuneCountInString(token.Name) > 100 {
			p.add(key+".name", "a token needs a name for the audit log, on one line of up to 100 characters")
		}
		oneOf(p, key+".role", token.Role, AdminViewer, AdminOperator)
		// Two tokens may share a name, so that one can replace the other without a gap.
		first := slices.IndexFunc(tokens, func(other AdminToken) bool { return other.Token == token.Token })
		switch {
		case token.Token == "":
			p.add(key+".token", "it is empty; make one with: openssl rand -hex 32")
		case strings.ContainsFunc(token.Token, func(c rune) bool { return c <= ' ' || c > '~' }):
			p.add(key+".token", "it holds a space, a line break or a character outside ASCII, so it cannot be sent as a bearer")
		case first < i:
			p.add(key+".token", "%q has the same token, so the two cannot be told apart", tokens[first].Name)
		}
	}
}

func (p *problems) adminSSO(sso AdminSSO) {
	if sso.Header == "" && sso.GroupsHeader == "" && len(sso.From)+len(sso.Operators)+len(sso.OperatorGroups) == 0 {
		return
	}
	if !httpguts.ValidHeaderFieldName(sso.Header) {
		p.add("admin_sso.header", "name the header in which the proxy sends the user, such as X-Forwarded-Email")
	}
	if (sso.GroupsHeader != "" || len(sso.OperatorGroups) > 0) && !httpguts.ValidHeaderFieldName(sso.GroupsHeader) {
		p.add("admin_sso.groups_header", "name the header in which the proxy sends the groups, such as X-Forwarded-Groups")
	}
	if len(sso.From) == 0 {
		p.add("admin_sso.from", "list the proxy's addresses, such as [10.0.0.5]; anyone else could send the header too")
	}
	for i, from := range sso.From {
		if prefix, err := network.Parse(from); err != nil {
			p.add("admin_sso.from."+strconv.Itoa(i), "%q is not an IP address or a network; write one like 10.0.0.5 or 10.0.4.0/24", from)
		} else if prefix.Bits() == 0 {
			p.add("admin_sso.from."+strconv.Itoa(i), "%s would let anyone sign in under any name; list only the proxy's addresses", from)
		}
	}
}
