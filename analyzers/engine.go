// Package analyzers judges MCP traffic without sending any. The same rules
// run on live traffic, on saved files and on scans.
package analyzers

import (
	"cmp"
	"crypto/rand"
	"log/slog"
	"slices"

	"github.com/mcpvigil/mcpvigil/analyzers/internal/rule"
	"github.com/mcpvigil/mcpvigil/configs"
	"github.com/mcpvigil/mcpvigil/internal/redact"
	"github.com/mcpvigil/mcpvigil/internal/wire"
	"github.com/mcpvigil/mcpvigil/record"
)

// Options configure an Engine. Only Target is required.
type Options struct {
	Target string
	// Origin marks the findings. The default is live.
	Origin record.Origin
	// Key keys the hashes in placeholders. The default is a random one.
	Key []byte
	// Rules switches rules off, changes their severity and adds text rules.
	Rules configs.Rules
	// BaselineFile holds the approved surface. Without one nothing is drift.
	BaselineFile string
	// Learn lets the engine write BaselineFile from the first complete listing.
	Learn bool
	// Drift tunes the comparison with the baseline.
	Drift configs.Drift
	// Recorded says that the input was saved earlier, so a placeholder stands
	// for the secret that it replaced.
	Recorded bool
	// TrackChecks keeps what passed as well as what failed, for Checks.
	TrackChecks bool
	// Peer is another target's engine. Rules that compare targets see all the
	// engines that are linked in this way.
	Peer *Engine
	// OnPanic is told of a rule that panicked. The other rules still run.
	OnPanic func(ruleID string)
	Logger  *slog.Logger
}

// Engine judges the exchanges of one target, in the order in which they ended.
// It is not safe for concurrent use.
type Engine struct {
	options  Options
	redactor *redact.Redactor
	peers    *rule.Peers

	rules     []*activeRule
	anyMethod []*activeRule
	byMethod  map[string][]*activeRule

	request, response wire.Parser
	exchange          rule.Exchange
	pass              rule.Pass
	conversations     *conversations
	surface           *surface
	checks            checkTable
}

// Judgement is what one exchange showed.
type Judgement struct {
	Findings []record.Finding
	Rechecks []record.Recheck
}

// activeRule is a rule as one engine runs it.
type activeRule struct {
	rule.Rule
	severity record.Severity // the user's choice, if any
	memory   rule.Memory
}

// New returns an engine for one target.
func New(options Options) (*Engine, error) {
	options.Origin = cmp.Or(options.Origin, record.OriginLive)
	options.Logger = cmp.Or(options.Logger, slog.Default())
	if options.Key == nil {
		options.Key = []byte(rand.Text())
	}
	e := &Engine{
		options:       options,
		redactor:      redact.New(options.Key),
		peers:         new(rule.Peers),
		conversations: newConversations(),
		surface:       newSurface(),
	}
	if options.Peer != nil {
		e.peers = options.Peer.peers
	}
	e.activate(builtIn())
	return e, nil
}

func (e *Engine) activate(rules []rule.Rule) {
	e.byMethod = map[string][]*activeRule{}
	for _, r := range rules {
		if e.options.Rules.Disabled(r.ID) {
			continue
		}
		active := &activeRule{Rule: r, severity: e.options.Rules.Severity[r.ID]}
		e.rules = append(e.rules, active)
		if r.Exchange == nil {
			continue
		}
		if len(r.Methods) == 0 {
			e.anyMethod = append(e.anyMethod, active)
		}
		for _, method := range r.Methods {
			e.byMethod[method] = append(e.byMethod[method], active)
		}
	}
}

// Analyze runs the rules on ex and then redacts ex in place. It replaces a
// message's bytes rather than writing to them.
func (e *Engine) Analyze(ex *record.Exchange) Judgement {
	parsed := &e.exchange
	*parsed = rule.Exchange{Exchange: ex, Req: parse(&e.request, ex.Request), Resp: parse(&e.response, ex.Response)}
	e.findSensitive(parsed)
	parsed.Conversation = e.conversations.enter(parsed)
	if ex.Method == "tools/call" {
		parsed.Tool = e.surface.tool(viewOf(parsed), ex.Name)
	}

	var out Judgement
	e.judgeExchange(&out, parsed, e.anyMethod)
	e.judgeExchange(&out, parsed, e.byMethod[ex.Method])
	if listing := e.surface.add(parsed); listing != nil {
		e.judgeListing(&out, listing, ex.Time.Add(ex.Duration))
	}
	e.redactExchange(parsed)
	return out
}

// Gap tells the engine that exchanges were lost, so that rules about absence abstain.
func (e *Engine) Gap() { e.conversations.gap() }

func parse(parser *wire.Parser, message *record.Message) rule.Message {
	if message == nil || message.Omitted != "" {
		return rule.Message{}
	}
	root, err := parser.Parse(message.Raw)
	return rule.Message{Envelope: wire.Open(root), Raw: message.Raw, Broken: err}
}

func (r *activeRule) appliesTo(revision record.Revision) bool {
	return len(r.Revisions) == 0 || slices.Contains(r.Revisions, revision)
}

func (r *activeRule) covers(kind record.Kind) bool {
	return len(r.Kinds) == 0 || slices.Contains(r.Kinds, kind)
}
