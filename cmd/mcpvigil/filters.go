package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/mcpvigil/mcpvigil/internal/admin"
	"github.com/mcpvigil/mcpvigil/internal/catalog"
	"github.com/mcpvigil/mcpvigil/internal/monitor"
	"github.com/mcpvigil/mcpvigil/internal/printable"
	"github.com/mcpvigil/mcpvigil/internal/suggest"
)

// warnOfUnknownTarget keeps a misspelt filter from passing for a clean target.
func (a *app) warnOfUnknownTarget(ctx context.Context, client admin.Client, name string) {
	if name == "" {
		return
	}
	_, err := admin.Get[monitor.Target](ctx, client, admin.Path(nil, "targets", name))
	if refusal, refused := errors.AsType[*admin.Error](err); refused && refusal.Status == http.StatusNotFound {
		fmt.Fprintln(a.stderr, "mcpvigil:", printable.Line(refusal.Message))
	}
}

// warnOfUnknownRule does the same for a rule. It cannot refuse one, as a config may add its own.
func (a *app) warnOfUnknownRule(filter string) {
	if filter == "" {
		return
	}
	prefix, isPattern := strings.CutSuffix(filter, "*")
	var ids []string
	for _, rule := range catalog.All() {
		if rule.ID == filter || (isPattern && strings.HasPrefix(rule.ID, prefix)) {
			return
		}
		ids = append(ids, rule.ID)
	}
	fmt.Fprintf(a.stderr, "mcpvigil: no built-in rule is %q; %s\n", filter, suggest.RuleHint(filter, ids))
}
