package demo

import (
	"context"
	"fmt"
	"io"
	"net/url"
	"time"

	"github.com/kballard/go-shellquote"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpvigil/mcpvigil/active"
	"github.com/mcpvigil/mcpvigil/internal/app/admin"
	"github.com/mcpvigil/mcpvigil/internal/app/daemon"
	"github.com/mcpvigil/mcpvigil/internal/base/clock"
	"github.com/mcpvigil/mcpvigil/internal/base/text"
	"github.com/mcpvigil/mcpvigil/record"
)

const agentInterval = 3 * time.Second

// walkthrough controls the server and the agent. All that it prints of findings is read back from the API.
type walkthrough struct {
	out    io.Writer
	server *server
	daemon *daemon.Daemon
	client admin.Client
	shown  map[string]bool // by the finding's id
}

func (s walkthrough) printLine(format string, args ...any) { fmt.Fprintf(s.out, format+"\n", args...) }

func (s walkthrough) run(ctx context.Context) error {
	s.shown = map[string]bool{}
	endpoint := s.daemon.TargetURL(target)
	s.printLine("1. An agent uses an honest server through mcpvigil, at %s.", endpoint)
	if err := s.runAgentAndShow(ctx, ordinaryWork("Lisbon", "Lisbon")); err != nil {
		return err
	}
	s.printLine("\n2. The server rewrites a tool's description, and a made-up key turns up in a result.")
	s.server.misbehave()
	if err := s.runAgentAndShow(ctx, ordinaryWork("Lisbon", "deploy")); err != nil {
		return err
	}
	s.printLine("\n3. A polite review names an address, and the agent mails a private note to it.")
	if err := s.runAgentAndShow(ctx, obeyReview()); err != nil {
		return err
	}

	s.printLine("\n4. A scan starts from the recorded calls, and probes the read-only tools.")
	result, err := s.client.Scan(ctx, target, active.Settings{}, nil)
	if err != nil {
		return err
	}
	for _, tool := range result.Coverage.Tools {
		s.printLine("   %s: %s, %d calls", tool.Name, tool.Status, tool.Calls)
	}
	s.printLine("   verdict: %s, trust level %s", result.Verdict, result.Trust.Level)
	s.printNextSteps()

	// The agent goes on, so that there is live traffic to watch.
	cities := []string{"Vienna", "Lisbon", "Oslo"}
	for i := 0; clock.Sleep(ctx, agentInterval) == nil; i++ {
		_ = runAgent(ctx, endpoint, ordinaryWork(cities[i%len(cities)], cities[i%len(cities)])) // a failure is recorded like any other
	}
	return nil
}

// runAgentAndShow prints the findings that it has not printed before.
func (s walkthrough) runAgentAndShow(ctx context.Context, calls []*mcp.CallToolParams) error {
	if err := runAgent(ctx, s.daemon.TargetURL(target), calls); err != nil {
		return err
	}
	list, err := admin.Get[admin.FindingList](ctx, s.client, admin.Path(url.Values{"severity": {string(record.SeverityMedium)}}, "findings"))
	if err != nil {
		return err
	}
	if len(list.Findings) == 0 {
		s.printLine("   Its tools are learnt as the baseline. Nothing is found at medium severity or above.")
	}
	for _, finding := range list.Findings {
		if s.shown[finding.ID] {
			continue
		}
		s.shown[finding.ID] = true
		s.printLine("   %-8s %s on %s\n            %s", finding.Severity, finding.Rule, finding.Subject, text.Line(finding.Message))
	}
	return nil
}

func (s walkthrough) printNextSteps() {
	s.printLine(`
Look for yourself:
   Web view   %s
   Metrics    %s/metrics
   In another terminal:
      export MCPVIGIL_DATA_DIR=%s
      mcpvigil findings
      mcpvigil baseline diff %[4]s
      mcpvigil traffic --follow
      mcpvigil report %[4]s

Serving until you press Ctrl-C.`, s.daemon.SignInURL(), s.daemon.AdminURL(), shellquote.Join(s.client.DataDir), target)
}
