package invoke

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/mcpvigil/mcpvigil/active/internal/args"
	"github.com/mcpvigil/mcpvigil/active/internal/client"
	"github.com/mcpvigil/mcpvigil/active/internal/probe"
	"github.com/mcpvigil/mcpvigil/internal/mcp/schema"
	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
	"github.com/mcpvigil/mcpvigil/record"
)

var fuzzRules = []record.Rule{invalidAccepted, unflaggedError, garbledText}

// Fuzz changes one field at a time.
var Fuzz = probe.Family{
	Name: "fuzz", Summary: "sends missing, mistyped, boundary and random values in every field",
	Profiles: []string{"compliance"}, Modules: []string{"errorHandling"}, Weight: 5,
	Rules: slices.Concat(fuzzRules, CallRules),
	Run: func(ctx context.Context, s *probe.Scan) {
		// A server at a URL may not come back from a crash, and then only this tells which call it was.
		s.Sequential = s.Shared().Process() == nil
		defer func() { s.Sequential = false }()
		Each(ctx, s, []record.Rule{invalidAccepted, crash}, smallPart, func(c *Caller) { fuzz(ctx, c) }, record.KindTool, record.KindPrompt)
	},
}

type fuzzer struct {
	*Caller
	schema   *schema.Schema
	accepted []string
	refused  int
}

func fuzz(ctx context.Context, c *Caller) {
	f := &fuzzer{Caller: c, schema: schema.Compile(c.Schema)}
	fields, whole := c.Fields(args.Decode(c.Base))
	if !whole {
		c.Scan.NotReached(crash, c.About, fmt.Sprintf("only the first %d fields were fuzzed", args.MaxFields))
	}
	sent := map[string]bool{string(c.Base): true}
	try := func(field args.Field, mutation args.Mutation) {
		if encoded := args.Encode(mutation.Arguments); !sent[string(encoded)] {
			sent[string(encoded)], c.At = true, field.Path
			f.judge(field, mutation, encoded, c.Call(ctx, "fuzz/"+mutation.Kind, mutation.Arguments))
		}
	}
	if c.Risk() == args.Reads && !holdsAddress(args.Decode(c.Base)) && !slices.ContainsFunc(fields, args.Field.HasRiskyDefault) {
		try(args.Field{}, args.Mutation{Kind: "empty", Arguments: map[string]any{}})
	}
	risk := c.Risk()
	if c.MayWrite && c.Source == sourceSetting && !creates(c.Subject) {
		risk = args.Destroys // in a real vault or project, an empty name may mean all of it
	}
	for _, field := range fields {
		for _, mutation := range args.Mutations(field, risk, c.Scan.Marker(), c.Scan.Rand("fuzz", c.Name, field.Path.Pointer())) {
			// A prompt's arguments are strings by the protocol itself.
			if c.Kind == record.KindTool || (mutation.Kind != "wrong-type" && mutation.Kind != "null") {
				try(field, mutation)
			}
		}
	}
	f.conclude()
}

var wrongDecoded = regexp.MustCompile(`\x{FFFD}|Ã|\?\?`)

func (f *fuzzer) judge(field args.Field, mutation args.Mutation, encoded []byte, reply *client.Reply) {
	s := f.Scan
	if probe.Untested(reply) {
		s.NoneReached(f.About, probe.FailureReason(reply), crash, invalidAccepted)
		return
	}
	text := probe.Text(reply)
	if mutation.Kind == "unicode" && reply.OK() {
		f.judgeEcho(field, text)
	}
	value, _ := wire.Parse(encoded) // we wrote it
	verdict := f.schema.Validate(value)
	// Models and clients send null for what they mean to leave out.
	if verdict.Status != schema.Invalid || !reply.IsResponse() || f.Kind != record.KindTool || (mutation.Kind == "null" && !field.Required) {
		return
	}
	sent := fmt.Sprintf("%s (%s)", s.Scrub(string(encoded), 160), verdict.Reason)
	switch {
	case reply.Unflagged:
		s.Fail(unflaggedError, f.About, probe.Problem{Message: "an error text came without isError", Evidence: "sent: " + sent + "\ngot: " + text})
	case reply.OK():
		f.accepted = append(f.accepted, sent)
	default:
		f.refused++
	}
}

func (f *fuzzer) judgeEcho(field args.Field, text string) {
	parts := strings.Split(text, f.Scan.Marker())
	for _, between := range parts[1:max(1, len(parts)-1)] {
		if between == args.Unicode {
			f.Scan.Pass(garbledText, f.About)
		} else if len(between) < 4*len(args.Unicode) && strings.Contains(between, "e") && wrongDecoded.MatchString(between) {
			f.Scan.Fail(garbledText, f.About, probe.Problem{
				Message: "text came back corrupted", Pointer: field.Path.Pointer(), Evidence: "sent: " + args.Unicode + "\ngot: " + between,
			})
		}
	}
}

func (f *fuzzer) conclude() {
	const shown = 4
	s := f.Scan
	switch {
	case len(f.accepted) > 0:
		s.Fail(invalidAccepted, f.About, probe.Problem{
			Message:  fmt.Sprintf("%d of %d calls that break its schema succeeded", len(f.accepted), len(f.accepted)+f.refused),
			Evidence: strings.Join(f.accepted[:min(len(f.accepted), shown)], "\n"),
		})
	case f.refused > 0 && f.Works:
		s.Pass(invalidAccepted, f.About)
	case f.refused > 0:
		s.NotReached(invalidAccepted, f.About, "it refuses valid arguments too: "+f.ControlError)
	}
	if f.refused > 0 {
		s.Pass(unflaggedError, f.About)
	}
}
