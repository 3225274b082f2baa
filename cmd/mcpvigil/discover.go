package main

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"
	"go.yaml.in/yaml/v3"

	"github.com/mcpvigil/mcpvigil/active"
	"github.com/mcpvigil/mcpvigil/internal/app/admin"
	"github.com/mcpvigil/mcpvigil/internal/app/scanrun"
	"github.com/mcpvigil/mcpvigil/internal/base/text"
	"github.com/mcpvigil/mcpvigil/internal/mcp/intent"
	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
)

// queryTarget runs a query on the one target that the arguments name, directly or through the daemon.
func queryTarget[T any](a *app, cmd *cobra.Command, args []string, selection scanrun.Selection,
	directly func(context.Context, active.Options) (*T, error), byDaemon func(admin.Client, context.Context, string) (*T, error),
) (*T, error) {
	a.completeSelection(cmd, args, &selection)
	targets, monitored, err := selection.Resolve()
	ctx, stop := untilInterrupted(cmd.Context())
	defer stop()
	switch {
	case err != nil:
		return nil, explainNoTarget(cmd, err)
	case len(targets) > 1:
		return nil, fmt.Errorf("%s has %d targets; name one, such as %s", selection.ConfigFile, len(targets), targets[0].Name)
	case monitored == "":
		return directly(ctx, targets[0])
	}
	client, err := a.daemonClient(cmd)
	if err != nil {
		return nil, err
	}
	return byDaemon(client, ctx, monitored)
}

func (a *app) discoverCommand() *cobra.Command {
	var selection scanrun.Selection
	var output outputFlags
	cmd := &cobra.Command{
		Use:   "discover [URL | NAME | --config FILE [NAME] | -- COMMAND...]",
		Short: "List what a server offers, without calling any tool",
		Long:  "Lists what a server offers, without calling any tool. The JSON is a saved tool list for check, diff and --baseline.",
		RunE: func(cmd *cobra.Command, args []string) error {
			surface, err := queryTarget(a, cmd, args, selection, active.Discover, admin.Client.Discover)
			if err != nil {
				return err
			}
			if output.format == "yaml" {
				err = output.write(a, func(out *bufio.Writer) error { return printYAML(out, surface) })
			} else {
				err = output.show(a, surface, func(out io.Writer) { printSurface(out, surface) })
			}
			if err == nil && len(surface.Incomplete) > 0 {
				return errors.New("the listing is incomplete: " + strings.Join(surface.Incomplete, "; "))
			}
			return err
		},
	}
	addTargetFlags(cmd, &selection)
	a.addConnectionFlags(cmd, &selection)
	output.add(cmd, "text", "json", "yaml", "table")
	return cmd
}

func printYAML(out io.Writer, surface *active.Surface) error {
	encoded, err := json.Marshal(surface)
	if err != nil {
		return err
	}
	root, err := wire.Parse(encoded)
	if err != nil {
		return err
	}
	encoder := yaml.NewEncoder(out)
	encoder.SetIndent(2)
	return errors.Join(encoder.Encode(yamlNode(root)), encoder.Close())
}

// yamlNode keeps the order of members and the digits of numbers.
func yamlNode(value wire.Value) *yaml.Node {
	node := &yaml.Node{Kind: yaml.ScalarNode, Value: string(value.Raw())}
	switch value.Kind() {
	case wire.String:
		node.SetString(value.Text())
		if strings.Contains(node.Value, "::") || strings.Contains(node.Value, "##") {
			node.Style = yaml.DoubleQuotedStyle // only here does YAML decode the escapes that keep CI from running it
		}
	case wire.Array:
		node = &yaml.Node{Kind: yaml.SequenceNode}
		for item := range value.Items() {
			node.Content = append(node.Content, yamlNode(item))
		}
	case wire.Object:
		node = &yaml.Node{Kind: yaml.MappingNode}
		for name, member := range value.Members() {
			node.Content = append(node.Content, yamlNode(name), yamlNode(member))
		}
	}
	return node
}

func printSurface(out io.Writer, surface *active.Surface) {
	server := surface.Server
	fmt.Fprintln(out, text.Line(fmt.Sprintf("%s %s speaks %s over %s", server.Name, server.Version, server.Revision, server.Transport)))
	capabilities, _ := wire.Parse(surface.Capabilities)
	var declared []string
	for name := range capabilities.Members() {
		declared = append(declared, name.Text())
	}
	fmt.Fprintf(out, "declares: %s\ntools: %d, prompts: %d, resources: %d, resource templates: %d\n\n", text.Line(strings.Join(declared, ", ")),
		len(surface.Tools), len(surface.Prompts), len(surface.Resources), len(surface.ResourceTemplates))
	table := newTable(out)
	rows := func(kind, key string, items []json.RawMessage) {
		const longest = 80
		for _, raw := range items {
			item, _ := wire.Parse(raw)
			label := kind
			if readOnly, _ := intent.OfTool(item).ReadOnly(); readOnly && kind == "tool" {
				label = "read-only tool"
			}
			description := []rune(strings.Join(strings.Fields(item.Get("description").Text()), " "))
			if len(description) > longest {
				description = append(description[:longest], '…')
			}
			fmt.Fprintf(table, "%s\t%s\t%s\n", label, text.Line(item.Get(key).Text()), text.Line(string(description)))
		}
	}
	rows("tool", "name", surface.Tools)
	rows("prompt", "name", surface.Prompts)
	rows("resource", "uri", surface.Resources)
	rows("template", "uriTemplate", surface.ResourceTemplates)
	table.Flush()
}

func (a *app) healthCommand() *cobra.Command {
	var selection scanrun.Selection
	var output outputFlags
	cmd := &cobra.Command{
		Use:     "health [URL | NAME | --config FILE [NAME] | -- COMMAND...]",
		Aliases: []string{"health-check"},
		Short:   "Check that a server can be used, and say why if it cannot",
		Long:    "Connects and lists what the server offers. After a 401 it checks OAuth discovery.\nThe exit status is 0 if the server can be used, else 2.",
		RunE: func(cmd *cobra.Command, args []string) error {
			health, err := queryTarget(a, cmd, args, selection, active.CheckHealth, admin.Client.Health)
			if err != nil {
				return err
			}
			if err := output.show(a, health, func(out io.Writer) { printHealth(out, health) }); err != nil || health.Healthy {
				return err
			}
			return errors.New("the server cannot be used")
		},
	}
	addTargetFlags(cmd, &selection)
	a.addConnectionFlags(cmd, &selection)
	output.add(cmd, "text", "json")
	return cmd
}

func printHealth(out io.Writer, health *active.Health) {
	for _, step := range health.Steps {
		status := "failed"
		if step.OK {
			status = "ok"
		}
		fmt.Fprintf(out, "%-7s%s: %s\n", status, step.Name, strings.ReplaceAll(text.Block(step.Detail), "\n", "\n       "))
		if step.Hint != "" {
			fmt.Fprintf(out, "       hint: %s\n", text.Line(step.Hint))
		}
	}
}
