// Package active scans an MCP server that its caller operates: it lists what it
// offers, finds working arguments for the tools that it may call, and sends them harmless probes.
// Every request passes one sender, which enforces consent and the limits.
package active

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	mathrand "math/rand/v2"
	"net/http"
	"net/url"
	"time"

	"github.com/mcpvigil/mcpvigil/active/internal/client"
	"github.com/mcpvigil/mcpvigil/active/internal/oauth"
	"github.com/mcpvigil/mcpvigil/active/internal/precedent"
	"github.com/mcpvigil/mcpvigil/active/internal/probe"
	"github.com/mcpvigil/mcpvigil/active/internal/sequence"
	"github.com/mcpvigil/mcpvigil/analyzers"
	"github.com/mcpvigil/mcpvigil/configs"
	"github.com/mcpvigil/mcpvigil/internal/base/private"
	"github.com/mcpvigil/mcpvigil/internal/judge/assess"
	"github.com/mcpvigil/mcpvigil/internal/judge/modules"
	"github.com/mcpvigil/mcpvigil/internal/judge/redact"
	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
	"github.com/mcpvigil/mcpvigil/record"
)

// handshakeTimeout allows for a server that is installed as it starts.
const handshakeTimeout = 30 * time.Second

// Options configure a scan. Only Target is required.
type Options struct {
	Settings
	// Name is the target's name in findings. The default is "default".
	Name string
	// Target is the server. Of its Active, all but the ceiling and the schedule is used.
	Target configs.Target
	// Ceiling, if set, is the most that Settings may ask for.
	Ceiling *configs.Active
	// Traffic holds recorded calls, oldest first, which show how to reach the tools.
	Traffic []*record.Exchange
	// Interactive, if it has a Prompt, signs the scan in with a person's help.
	Interactive Interactive
	// Conformance, if set, is the command of the official conformance suite, which is then run too.
	Conformance []string
	// BaselineFile, if set, is compared with. It is never written.
	BaselineFile string
	Rules        configs.Rules
	// Key keys the hashes in placeholders. The default is a random one.
	Key []byte
	// Invocation is the words after "mcpvigil scan" that name the target in a
	// reproduce command. The default is Name if there is a Ceiling, else the URL or command.
	Invocation []string

	// OnExchange is given everything that was sent, redacted, one at a time. It may keep it.
	OnExchange func(*record.Exchange)
	// Observe is given a copy of each exchange before redaction, as a proxy's observer is.
	Observe func(*record.Exchange)
	// OnProgress may be called from several goroutines.
	OnProgress func(Progress)
	Logger     *slog.Logger

	withServedAt //nolint:unused // read through private.Get
	session      *oauth.Session
}

// withServedAt tells the addresses under which mcpvigil's proxy serves the
// target. The server may name one of them as its OAuth resource.
type withServedAt = private.Field[func(*url.URL) bool] //nolint:unused // embedded, and read through private.Get

// Progress is how far a scan has come.
type Progress struct {
	Family   string  `json:"family"`
	Done     float64 `json:"done"` // from 0 to 1
	Requests int     `json:"requests"`
	Findings int     `json:"findings"`
}

// Scan runs one scan, and assesses it under the balanced policy. An error
// means that it could not begin. Once the server has been listed, the end of
// ctx or of a limit gives a result whose Partial says so.
func Scan(ctx context.Context, options Options) (*record.Result, error) {
	started := time.Now()
	ctx, s, err := begin(ctx, &options)
	if err != nil {
		return nil, err
	}
	defer s.Close()
	s.SetListing(s.ListAll(ctx))
	if ctx.Err() != nil && len(s.Subjects) == 0 {
		return nil, errors.New("nothing was listed: " + partial(ctx, s))
	}
	if tools := s.Listing.Tools; tools.Incomplete != "" && len(tools.Items) == 0 && s.FindingCount() == 0 {
		return nil, errors.New(tools.Incomplete + "; if the server wants credentials, give --token or --header")
	}
	if err := options.checkNames(s); err != nil {
		return nil, err
	}
	if err := s.Listen(); err != nil {
		return nil, err
	}
	probing := &record.Probing{Seed: s.Seed, Calls: string(s.Consent.Calls), Marker: s.Marker(), DryRun: s.DryRun}
	families, _ := options.families() // they were validated
	for i, family := range families {
		s.OnStep = func(done float64) {
			if sent, _ := s.Sent(); options.OnProgress != nil {
				options.OnProgress(Progress{family.Name, (float64(i) + done) / float64(len(families)), sent, s.FindingCount()})
			}
		}
		s.OnStep(0)
		s.Run(ctx, family, families[i+1:]...)
		probing.Families = append(probing.Families, family.Name)
	}
	if s.Finally != nil {
		s.Finally()
	}
	probing.LeftBehind = sequence.CleanUp(ctx, s)
	s.OnStep(1)
	probing.Requests, probing.Plan = s.Sent()
	probing.Load = s.Load
	result := &record.Result{
		Command: "scan", Target: s.Name, Started: started, Finished: time.Now(), Partial: partial(ctx, s),
		Server: describe(s), Coverage: s.Coverage(), Surface: s.Offered(), Probing: probing, Findings: s.Findings(), Checks: s.Checks(),
	}
	precedent.Annotate(result.Findings, options.Traffic, s.Scrub)
	assess.Apply(result, assess.Options{})
	return result, nil
}

// prepare validates the options and signs in, but does not connect. The caller closes the scan.
func prepare(ctx context.Context, options *Options) (context.Context, *probe.Scan, error) {
	if err := Validate(*options); err != nil {
		return nil, nil, err
	}
	if err := options.signIn(ctx); err != nil {
		return nil, nil, err
	}
	config := options.config()
	if options.session != nil {
		config.Renew, config.Client.Renewal = options.renewToken, client.NewRenewal(config.Client.Header.Get("Authorization"))
	}
	return probe.Start(ctx, config)
}

// begin prepares a scan and connects. The caller closes the scan.
func begin(ctx context.Context, options *Options) (context.Context, *probe.Scan, error) {
	ctx, s, err := prepare(ctx, options)
	if err != nil {
		return nil, nil, err
	}
	ctx = sequence.Track(ctx, s)
	if err := s.Connect(ctx); err != nil {
		s.Close()
		return nil, nil, unreachable(s, err)
	}
	return ctx, s, nil
}

func (o *Options) config() probe.Config {
	name, key, logger := cmp.Or(o.Name, "default"), o.Key, cmp.Or(o.Logger, slog.Default())
	if key == nil {
		key = []byte(rand.Text())
	}
	seed := uint64(mathrand.Int32())
	if o.Seed != nil {
		seed = *o.Seed
	}
	header := http.Header{}
	for _, headers := range []map[string]string{o.Target.Headers, o.Target.Active.Headers} {
		for name, value := range headers {
			header.Set(name, value)
		}
	}
	limits := o.Limits.resolve(o.Target)
	opening := handshakeTimeout
	if o.Limits.TimeoutSeconds != 0 && len(o.Target.Command) == 0 {
		opening = limits.Timeout
	}
	return probe.Config{
		Name: name, Client: client.Config{Target: o.Target, Revision: o.Revision, Header: header, Timeout: max(opening, limits.Timeout)},
		Consent: o.consent(), Limits: limits, Seed: seed, DryRun: o.DryRun, Preflight: o.Preflight, Stress: o.allowsStress(),
		Traffic: precedent.Repeatable(o.Traffic, o.ReplayWrites), Arguments: o.arguments(), ReplayWrites: o.ReplayWrites, Invocation: o.invocation(name),
		Engine: analyzers.Options{
			Target: name, Origin: record.OriginScan, Key: key, Rules: modules.Without(o.Rules, o.Skip), BaselineFile: o.BaselineFile,
			Drift: o.Target.Drift, TrackChecks: true, Logger: logger,
		},
		ServedAt: private.Get(o), Observe: o.Observe, Conformance: o.Conformance, OnExchange: o.OnExchange, OnStep: func(float64) {}, Logger: logger,
	}
}

func (o *Options) invocation(name string) []string {
	switch {
	case o.Invocation != nil:
		return o.Invocation
	case o.Ceiling != nil:
		return []string{name}
	case o.Target.URL != "":
		return []string{redact.URL(o.Target.URL)}
	}
	return append([]string{"--"}, redact.Command(o.Target.Command)...)
}

func partial(ctx context.Context, s *probe.Scan) string {
	switch cause := context.Cause(ctx); {
	case cause == nil:
		return cmp.Or(s.Listing.Tools.Incomplete, s.Scrub(s.Partial(), 400))
	case errors.Is(cause, context.Canceled):
		return "the scan was interrupted"
	default:
		return s.Scrub(cause.Error(), 400)
	}
}

func describe(s *probe.Scan) *record.ServerInfo {
	const longest = 200
	conn := s.Shared()
	info := conn.Handshake().Get("serverInfo")
	if !info.Exists() {
		info = conn.Handshake().Get("_meta").Get(wire.MetaServerInfo)
	}
	return &record.ServerInfo{
		Name: s.Scrub(info.Get("name").Text(), longest), Version: s.Scrub(info.Get("version").Text(), longest),
		Address: redact.Address(s.Client.Target.URL, s.Client.Target.Command), Revision: record.Revision(s.Scrub(string(conn.Revision()), longest)), Transport: conn.Transport(),
	}
}
