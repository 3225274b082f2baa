package admin

import (
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"time"

	"github.com/mcpvigil/mcpvigil/internal/base/span"
	"github.com/mcpvigil/mcpvigil/internal/base/text"
	"github.com/mcpvigil/mcpvigil/internal/judge/baseline"
	"github.com/mcpvigil/mcpvigil/record"
)

const defaultRolloutWindow = time.Hour

func (a api) drift(r *http.Request) (any, error) {
	a.Monitor.Settle(r.Context())
	pending, err := a.Monitor.Review(r.PathValue("name"))
	pending.Items = orEmpty(pending.Items)
	return pending, err
}

// DefinitionName names a tool, prompt, resource or template, or the server, which has no name.
type DefinitionName struct {
	Kind record.Kind `json:"kind"`
	Name string      `json:"name,omitempty"`
}

// DecisionRequest says what a decision is on.
type DecisionRequest struct {
	Definitions []DefinitionName `json:"definitions,omitempty"`
	// Digests name the versions of those definitions that were reviewed.
	Digests []string `json:"digests,omitempty"`
	// Version names all the changes that were reviewed. If there are others by now, nothing is decided.
	Version string `json:"version,omitempty"`
	Reason  string `json:"reason,omitempty"`
}

// ApprovalRequest says what to approve. An empty one accepts all that is pending and not rejected.
type ApprovalRequest struct {
	DecisionRequest
	// AllowPoison lets enforcement serve the named definitions although they look hostile.
	AllowPoison bool `json:"allow_poison,omitempty"`
	// Patterns approves the patterns that are offered too.
	Patterns bool `json:"patterns,omitempty"`
	// Optional lets the named definitions be missing from any listing.
	Optional bool `json:"optional,omitempty"`
	// Baseline is approved ahead of a deploy. The old one is accepted too, for Window.
	Baseline json.RawMessage `json:"baseline,omitempty"`
	Window   string          `json:"window,omitempty"`
}

func (d DecisionRequest) resolve(r *http.Request) (baseline.Request, error) {
	request := baseline.Request{Target: r.PathValue("name"), Actor: actorOf(r), Reason: d.Reason, Version: d.Version}
	if d.Definitions != nil && len(d.Definitions) == 0 {
		return request, invalid("definitions is empty; leave it out to decide on all")
	}
	if len(d.Digests) > 0 {
		request.Digests = d.Digests
	}
	var kinds []record.Kind
	for _, section := range baseline.Sections {
		kinds = append(kinds, section.Kind)
	}
	for _, named := range d.Definitions {
		if !slices.Contains(kinds, named.Kind) {
			return request, invalid("no kind of definition is named %q; %s", named.Kind, text.Hint(string(named.Kind), kinds))
		}
		request.Subjects = append(request.Subjects, baseline.Subject(named))
	}
	return request, nil
}

func (a api) approve(r *http.Request) (any, error) {
	var asked ApprovalRequest
	if err := readBody(r, &asked); err != nil {
		return nil, err
	}
	request, err := asked.resolve(r)
	if err != nil {
		return nil, err
	}
	approval := baseline.Approval{Request: request, AllowPoison: asked.AllowPoison, Patterns: asked.Patterns, Optional: asked.Optional}
	if asked.Baseline != nil {
		approval.Window = defaultRolloutWindow
		if approval.Ahead, err = baseline.Decode("baseline", asked.Baseline); err != nil {
			return nil, invalid("%v", err)
		}
	}
	if asked.Window != "" {
		if approval.Window, err = span.Parse(asked.Window); err != nil {
			return nil, invalid("window: %v", err)
		}
	}
	return decided(a.Monitor.Approve(r.Context(), approval))
}

func (a api) reject(r *http.Request) (any, error) {
	request, err := readDecision(r)
	if err != nil {
		return nil, err
	}
	return decided(a.Monitor.Reject(r.Context(), request))
}

func (a api) undo(r *http.Request) (any, error) {
	request, err := readDecision(r)
	if err != nil {
		return nil, err
	}
	return decided(a.Monitor.Undo(r.Context(), request))
}

func readDecision(r *http.Request) (baseline.Request, error) {
	var asked DecisionRequest
	if err := readBody(r, &asked); err != nil {
		return baseline.Request{}, err
	}
	return asked.resolve(r)
}

func decided(result baseline.Approved, err error) (any, error) {
	for reason, status := range map[error]int{
		baseline.ErrDecided: http.StatusConflict, baseline.ErrUnknown: http.StatusNotFound, baseline.ErrInvalid: http.StatusBadRequest,
	} {
		if errors.Is(err, reason) {
			return nil, &Error{Status: status, Message: err.Error()}
		}
	}
	result.Items = orEmpty(result.Items)
	return result, err
}
