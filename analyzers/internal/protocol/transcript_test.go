package protocol_test

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/mcpvigil/mcpvigil/analyzers/internal/ruletest"
	"github.com/mcpvigil/mcpvigil/record"
)

const (
	revA = record.Revision20241105
	revB = record.Revision20250326
	revC = record.Revision20250618
	revD = record.Revision20251125
	revE = record.Revision20260728

	versionMeta = `"io.modelcontextprotocol/protocolVersion":"2026-07-28"`
	clientInfo  = `"io.modelcontextprotocol/clientInfo":{"name":"c","version":"1"}`
	serverInfo  = `"_meta":{"io.modelcontextprotocol/serverInfo":{"name":"s","version":"1"}}`
	done        = `"resultType":"complete",` + serverInfo
	cached      = done + `,"ttlMs":0,"cacheScope":"private"`
)

// step is an exchange under construction.
type step struct {
	*record.Exchange
	// at is when it began. The default is its place in the transcript, in seconds.
	at time.Duration
}

type transcript []step

// exchanges returns fresh copies, since the engine redacts them in place.
func (t transcript) exchanges() (all []*record.Exchange) {
	for i, s := range t {
		line, _ := s.MarshalJSON()
		ex := new(record.Exchange)
		if err := ex.UnmarshalJSON(line); err != nil {
			panic(err)
		}
		if ex.Time = ex.Time.Add(s.at); s.at == 0 {
			ex.Time = ex.Time.Add(time.Duration(i) * time.Second)
		}
		all = append(all, ex)
	}
	return all
}

func of(steps ...step) transcript { return steps }

// session puts the steps in one session.
func session(steps ...step) transcript {
	for _, s := range steps {
		s.Session = "one"
	}
	return steps
}

var lastID atomic.Int64

func raw(revision record.Revision, request, response string) step {
	return step{Exchange: ruletest.Exchange(revision, request, response)}
}

func rpc(members string) string { return `{"jsonrpc":"2.0",` + members + `}` }

func join(members ...string) string {
	return "{" + strings.Trim(strings.Join(members, ","), ",") + "}"
}

func exchange(revision record.Revision, method, params, answer string) step {
	id := fmt.Sprintf(`"id":%d,`, 1000+lastID.Add(1))
	if revision == revE && !strings.Contains(params, `"_meta"`) {
		params = strings.TrimPrefix(params+","+meta("{}"), ",")
	}
	if answer != "" {
		answer = rpc(id + answer)
	}
	return raw(revision, rpc(id+`"method":"`+method+`","params":`+join(params)), answer)
}

func meta(capabilities string, more ...string) string {
	return `"_meta":` + join(append([]string{versionMeta, clientInfo, `"io.modelcontextprotocol/clientCapabilities":` + capabilities}, more...)...)
}

// call takes the members of params and result, without their braces.
func call(revision record.Revision, method, params, result string) step {
	return exchange(revision, method, params, `"result":`+join(result))
}

func refuse(revision record.Revision, method, params string, code int, message string) step {
	return exchange(revision, method, params, fmt.Sprintf(`"error":{"code":%d,"message":%q}`, code, message))
}

func notify(revision record.Revision, from record.Side, method, params string) step {
	s := raw(revision, rpc(`"method":"notifications/`+method+`","params":`+join(params)), "")
	s.From = from
	return s
}

func ask(revision record.Revision, method, params, result string) step {
	s := call(revision, method, params, result)
	s.From = record.Server
	return s
}

func handshake(revision record.Revision, client, server string) step {
	return call(revision, "initialize",
		`"protocolVersion":"`+string(revision)+`","capabilities":`+client+`,"clientInfo":{"name":"c","version":"1"}`,
		`"protocolVersion":"`+string(revision)+`","capabilities":`+server+`,"serverInfo":{"name":"s","version":"1"}`)
}

func opening() step     { return handshake(revD, "{}", `{"tools":{}}`) }
func initialized() step { return notify(revD, record.Client, "initialized", "") }
func ping() step        { return call(revD, "ping", "", "") }

func discovered() step {
	return call(revE, "server/discover", "", cached+`,"supportedVersions":["2026-07-28"],"capabilities":{"tools":{}}`)
}

func listed(revision record.Revision, tools ...string) step {
	result := `"tools":[` + strings.Join(tools, ",") + `]`
	if revision == revE {
		result += "," + cached
	}
	return call(revision, "tools/list", "", result)
}

func tool(name string, members ...string) string {
	return join(append([]string{`"name":"` + name + `"`, `"inputSchema":{"type":"object"}`}, members...)...)
}

func withInput(schema string) string { return `{"name":"t","inputSchema":` + schema + `}` }

func called(revision record.Revision, result string) step {
	return call(revision, "tools/call", `"name":"t"`, result)
}

func (s step) with(change func(*record.Exchange)) step {
	change(s.Exchange)
	return s
}

func (s step) began(at, took time.Duration) step {
	s.at, s.Duration = at, took
	return s
}

func (s step) under(parent record.Parent) step {
	s.Parent = &parent
	return s
}

func (s step) outcome(outcome record.Outcome) step {
	s.Outcome = outcome
	return s
}

// http makes it a sound POST. A header is "> Name: value" or "< Name: value"; one without a value is removed.
func (s step) http(status int, headers ...string) step {
	s.Transport, s.HTTP = record.TransportHTTP, &record.HTTP{Method: http.MethodPost, Path: "/mcp", Status: status}
	usual := []string{"> Accept: application/json, text/event-stream", "< Content-Type: application/json", "> Mcp-Protocol-Version: " + string(s.Revision)}
	if s.Revision == revE {
		usual = append(usual, "> Mcp-Method: "+s.Method, "> Mcp-Name: "+s.Name)
	}
	seen := map[string]bool{}
	for _, line := range append(headers, usual...) {
		name, value, _ := strings.Cut(line, ":")
		side := map[byte]*record.Headers{'>': &s.HTTP.Request, '<': &s.HTTP.Response}[name[0]]
		if value = strings.TrimSpace(value); !seen[name] && value != "" {
			*side = append(*side, record.Header{Name: name[2:], Value: value})
		}
		seen[name] = true
	}
	return s
}

func (s step) stream(facts record.Stream, headers ...string) step {
	s = s.http(http.StatusOK, append(headers, "< Content-Type: text/event-stream")...)
	s.HTTP.Stream = &facts
	return s
}

func bare(verb string, status int, headers ...string) step {
	s := raw(revD, "", "").http(status, headers...)
	s.HTTP.Method = verb
	return s
}
