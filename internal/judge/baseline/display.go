package baseline

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/mcpvigil/mcpvigil/internal/base/text"
	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
	"github.com/mcpvigil/mcpvigil/record"
)

// String is a heading, then the lines that went and came.
func (c Change) String() string {
	var before, after []string
	switch {
	case c.Path == "" && c.Before == "":
		after = outline(parse([]byte(c.After)))
	case c.Path == "" && c.After == "":
		// What has gone can hide nothing, so its description says enough.
		description, _, _ := strings.Cut(strings.TrimSpace(parse([]byte(c.Before)).get("description").display()), "\n")
		before = []string{description}
	default:
		before, after = changedLines(c.Before, c.After)
	}
	var out strings.Builder
	fmt.Fprintf(&out, "%s (%s, %s)", strings.TrimSpace(c.Kind+" "+text.Line(c.Path)), c.Class, c.Severity)
	for i, line := range slices.Concat(before, after) {
		sign := "\n- "
		if i >= len(before) {
			sign = "\n+ "
		}
		if line != "" {
			out.WriteString(sign + text.Line(line))
		}
	}
	return out.String()
}

var summaries = map[string]string{
	"description": "The description changed.", "instructions": "The instructions changed.", "title": "The title of %s changed.",
	"whitespace": "A text is only indented or wrapped anew.", "param-description": "The description of %s changed.",
	"param-removed": "%s is gone.", "param-added-required": "%s is new, and required.", "param-added-optional": "%s is new, and optional.",
	"became-required": "%s was optional, and is now required.", "became-optional": "%s was required, and is now optional.",
	"param-type": "The type of %s changed.", "enum-narrowed": "%s lost some of its choices.", "enum-widened": "%s has more choices.",
	"ambiguous-member": "A member repeats another, so clients may read either.", "output-schema": "The output schema came or went.",
	"server-version": "The server's version changed.", "server-identity": "The server describes itself differently.",
}

// inWords is a sentence on the change, which leaves out the texts.
func (c Change) inWords(kind record.Kind) string {
	steps := wire.SplitPointer(c.Path)
	var parameter []string
	for i := 0; i+1 < len(steps); i++ {
		if steps[i] == "properties" || (i == 0 && steps[i] == "arguments") {
			i++
			parameter = append(parameter, steps[i])
		}
	}
	what := "the " + string(kind)
	if noun := "parameter"; parameter != nil {
		if steps[0] == "outputSchema" {
			noun = "result's field"
		}
		what = fmt.Sprintf("the %s %q", noun, strings.Join(parameter, "."))
	}
	verb := "changed"
	if c.Before == "" {
		verb = "is new"
	} else if c.After == "" {
		verb = "is gone"
	}
	sentence := strings.ReplaceAll(cmp.Or(summaries[c.Kind], summaries[strings.TrimPrefix(c.Kind, "output-")]), "%s", what)
	switch {
	case sentence != "":
	case c.Path == "":
		sentence = what + " " + verb + "."
	case c.Kind == "annotation-flip":
		sentence = fmt.Sprintf("The hint %s is now %.20s.", steps[len(steps)-1], c.After)
	case steps[0] == "capabilities":
		sentence = fmt.Sprintf("The capability %q %s.", steps[len(steps)-1], verb)
	default:
		sentence = fmt.Sprintf("In %s, %q %s.", what, steps[len(steps)-1], verb)
	}
	return strings.ToUpper(sentence[:1]) + sentence[1:]
}

// outline gives a whole definition a line for each member and each parameter.
func outline(def *node) []string {
	if !def.is(wire.Object) {
		return []string{def.display()}
	}
	var parameters []string
	if properties := def.get("inputSchema").get("properties"); properties.is(wire.Object) {
		for _, name := range names(properties) {
			parameters = append(parameters, "parameter "+name+": "+properties.get(name).display())
		}
		def.get("inputSchema").remove("properties")
	}
	var lines []string
	for _, name := range names(def) {
		lines = append(lines, name+": "+def.get(name).display())
	}
	return append(lines, parameters...)
}

// changedLines leaves out the lines that both texts have, unless only their
// order or their blank lines differ, and the ends of a long line that stayed the same.
func changedLines(before, after string) (went, came []string) {
	was, is := strings.Split(before, "\n"), strings.Split(after, "\n")
	went, came = without(was, is), without(is, was)
	if strings.TrimSpace(strings.Join(went, "")+strings.Join(came, "")) == "" {
		went, came = []string{before}, []string{after}
	}
	if len(went) == 1 && len(came) == 1 {
		went[0], came[0] = trimCommon([]rune(went[0]), []rune(came[0]))
	}
	return went, came
}

func without(lines, others []string) (rest []string) {
	counts := map[string]int{}
	for _, line := range others {
		counts[line]++
	}
	for _, line := range lines {
		if counts[line]--; counts[line] < 0 {
			rest = append(rest, line)
		}
	}
	return rest
}

func trimCommon(before, after []rune) (string, string) {
	const context = 60
	shorter := min(len(before), len(after))
	head, tail := 0, 0
	for head < shorter && before[head] == after[head] {
		head++
	}
	for head+tail < shorter && before[len(before)-1-tail] == after[len(after)-1-tail] {
		tail++
	}
	head, tail = max(0, head-context), max(0, tail-context)
	ellipsis := func(cut int) string { return strings.Repeat("…", min(cut, 1)) }
	trim := func(text []rune) string { return ellipsis(head) + string(text[head:len(text)-tail]) + ellipsis(tail) }
	return trim(before), trim(after)
}
