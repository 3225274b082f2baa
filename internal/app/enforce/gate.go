package enforce

import (
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/mcpvigil/mcpvigil/internal/judge/baseline"
	"github.com/mcpvigil/mcpvigil/internal/judge/redact"
	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
	"github.com/mcpvigil/mcpvigil/record"
)

// judgeTimeout is how long a listing waits for the rules and the baseline's file.
const judgeTimeout = 20 * time.Second

// The reasons that an agent is given. None names the command that ends a
// block, since an agent with a shell would run it.
var (
	errDenied     = errors.New("the operator does not allow it")
	errUnapproved = errors.New("it is new, and an operator has yet to approve it")
	errChanged    = errors.New("its definition has changed, and an operator has yet to approve that")
	errRejected   = errors.New("an operator has rejected its definition")
	errPoisoned   = errors.New("its definition gives the model hostile instructions, and an operator has to review it")
	errUnjudged   = errors.New("its definition could not be checked")
	errAmbiguous  = errors.New("its definition can be read in two ways")
	errNoBaseline = errors.New("the baseline cannot be read or written")
	errUnsettled  = errors.New("the fleet has yet to settle on a baseline")
	errTimeout    = errors.New("checking it took too long")
)

// gate enforces one target's settings.
type gate struct {
	settings
	lists    toolLists
	checker  *listChecker
	redactor *redact.Redactor
	guard    *guard // nil unless drift and poisoning are blocked
	logger   *slog.Logger
	timeout  time.Duration
	lock     chan struct{} // a mutex that can be waited for with a timeout; held while a listing is judged
}

func newGate(s settings, all *Gates, logger *slog.Logger) (g *gate, err error) {
	redactor, err := redact.NewWithPatterns(s.key, s.rules.Redact)
	if err != nil {
		return nil, err
	}
	g = &gate{
		settings: s, lists: newToolLists(s.tools), checker: &listChecker{lists: s.tools, logger: logger}, redactor: redactor,
		logger: logger, timeout: judgeTimeout, lock: make(chan struct{}, 1),
	}
	if s.enforce {
		g.guard, err = newGuard(g, all)
	}
	return g, err
}

func (g *gate) admit(tool string) (err error) {
	if !g.lists.allow(tool) {
		err = errDenied
	} else if g.guard != nil {
		err = g.guard.admit(tool)
	}
	if err != nil {
		return fmt.Errorf("the tool %.128q is blocked: %w. It was not called", tool, err)
	}
	return nil
}

func (g *gate) review(message []byte, answers *record.Exchange) ([]byte, error) {
	if answers != nil && g.guard != nil && answers.Method == "tools/call" {
		g.guard.history.NoteCall(answers.Session)
	}
	if answers != nil && !g.mask {
		if _, lists := baseline.SectionFor(answers.Method); !lists {
			return message, nil
		}
	}
	if answers != nil && answers.Method == "tools/list" {
		g.checker.check(message)
	}
	root, err := wire.Parse(message)
	if err != nil {
		return nil, err
	}
	if sections := sectionsIn(root.Get("result"), answers); len(sections) > 0 {
		if message, err = g.withTimeout(func() ([]byte, error) { return g.filter(root, sections, answers) }); err != nil || answers != nil {
			return message, err
		}
	}
	if g.mask {
		return maskSecrets(g.redactor, message), nil
	}
	return message, nil
}

// sectionsIn says what a result lists. Where its request is unknown its shape
// decides, since clients differ in which ids they take for their own.
func sectionsIn(result wire.Value, answers *record.Exchange) (sections []baseline.Section) {
	if result.Kind() != wire.Object {
		return nil
	}
	if answers != nil {
		if section, lists := baseline.SectionFor(answers.Method); lists {
			sections = append(sections, section)
		}
		return sections
	}
	for _, section := range baseline.Sections {
		if result.Get(section.Member).Exists() ||
			(section.Kind == record.KindServer && (result.Get("instructions").Exists() || result.Get("serverInfo").Exists())) {
			sections = append(sections, section)
		}
	}
	return sections
}

// withTimeout runs one judgement at a time. One that hangs keeps the lock, so that
// later ones fail without piling up.
func (g *gate) withTimeout(judge func() ([]byte, error)) ([]byte, error) {
	timeout := time.NewTimer(g.timeout)
	defer timeout.Stop()
	select {
	case g.lock <- struct{}{}:
	case <-timeout.C:
		return nil, errTimeout
	}
	var message []byte
	done := make(chan error, 1)
	go func() {
		err := errUnjudged
		defer func() {
			if recover() != nil { // its value may quote traffic
				g.logger.Error("judging a listing panicked, so it was withheld")
			}
			<-g.lock
			done <- err
		}()
		message, err = judge()
	}()
	select {
	case err := <-done:
		return message, err
	case <-timeout.C:
		g.logger.Error("judging a listing took too long, so it was withheld", "limit", g.timeout)
		return nil, errTimeout
	}
}
