package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/mcpvigil/mcpvigil/internal/app/admin"
	"github.com/mcpvigil/mcpvigil/internal/app/monitor"
	"github.com/mcpvigil/mcpvigil/internal/base/text"
)

// warnOfUnknownTarget keeps a misspelt filter from passing for a clean target.
func (a *app) warnOfUnknownTarget(ctx context.Context, client admin.Client, name string) {
	if name == "" {
		return
	}
	_, err := admin.Get[monitor.Target](ctx, client, admin.Path(nil, "targets", name))
	if refusal, refused := errors.AsType[*admin.Error](err); refused && refusal.Status == http.StatusNotFound {
		fmt.Fprintln(a.stderr, "mcpvigil:", text.Line(refusal.Message))
	}
}

// warnOfUnknownRule does the same for a rule. It cannot refuse one, as a config may add its own.
func (a *app) warnOfUnknownRule(filter string) {
	if filter == "" {
		return
	}
	prefix, isPattern := strings.CutSuffix(filter, "*")
	ids := ruleIDs()
	if !slices.ContainsFunc(ids, func(id string) bool { return id == filter || (isPattern && strings.HasPrefix(id, prefix)) }) {
		fmt.Fprintf(a.stderr, "mcpvigil: no built-in rule is %q; %s\n", filter, text.RuleHint(filter, ids))
	}
}
