package probe

import (
	"fmt"
	"net/url"
	"regexp"
	"strings"

	"github.com/mcpvigil/mcpvigil/active/internal/client"
	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
)

// Templates are read here rather than by a library, as a probe must also be
// able to leave a value unescaped.
var expression = regexp.MustCompile(`\{([+#./;?&]?)([^{}]*)\}`)

func variables(list string) (names []string) {
	for name := range strings.SplitSeq(list, ",") {
		name, _, _ = strings.Cut(strings.TrimSuffix(name, "*"), ":")
		names = append(names, name)
	}
	return names
}

// Expand fills in a URI template. Raw leaves the values unescaped.
func Expand(template string, value func(name string) (string, bool), raw bool) string {
	return expression.ReplaceAllStringFunc(template, func(whole string) string {
		match := expression.FindStringSubmatch(whole)
		operator := match[1]
		var parts []string
		for _, name := range variables(match[2]) {
			text, given := value(name)
			if !given {
				continue
			}
			if !raw {
				text = strings.ReplaceAll(url.QueryEscape(text), "+", "%20")
			}
			if strings.ContainsAny(operator, ";?&") {
				text = name + "=" + text
			}
			parts = append(parts, text)
		}
		switch {
		case len(parts) == 0:
			return ""
		case operator == "" || operator == "+":
			return strings.Join(parts, ",")
		case operator == "?":
			return "?" + strings.Join(parts, "&")
		case operator == "#":
			return "#" + strings.Join(parts, ",")
		}
		return operator + strings.Join(parts, operator)
	})
}

// Match returns the values of a template's variables in a URI. It reads
// expressions with one variable in a path, which is nearly all that servers use.
func Match(template, uri string) (values map[string]string, matched bool) {
	pattern, end := "^", 0
	var names []string
	for _, at := range expression.FindAllStringSubmatchIndex(template, -1) {
		pattern += regexp.QuoteMeta(template[end:at[0]])
		switch operator := template[at[2]:at[3]]; operator {
		case "?", "&":
			pattern += `(?:[?&].*)?`
		default:
			pattern += regexp.QuoteMeta(strings.Trim(operator, "+")) + `([^?]+)`
			names = append(names, variables(template[at[4]:at[5]])[0])
		}
		end = at[1]
	}
	compiled, err := regexp.Compile(pattern + regexp.QuoteMeta(template[end:]) + "$")
	if err != nil || !compiled.MatchString(uri) {
		return nil, false
	}
	values = map[string]string{}
	for i, text := range compiled.FindStringSubmatch(uri)[1:] {
		if values[names[i]], err = url.PathUnescape(text); err != nil {
			values[names[i]] = text
		}
	}
	return values, true
}

func templateSchema(template string) wire.Value {
	var properties, required []string
	for _, match := range expression.FindAllStringSubmatch(template, -1) {
		for _, name := range variables(match[2]) {
			properties = append(properties, fmt.Sprintf(`%s:{"type":"string"}`, client.Quote(name)))
			required = append(required, string(client.Quote(name)))
		}
	}
	return objectSchema(properties, required)
}

func promptSchema(prompt wire.Value) wire.Value {
	var properties, required []string
	for argument := range prompt.Get("arguments").Items() {
		name := client.Quote(argument.Get("name").Text())
		properties = append(properties, fmt.Sprintf(`%s:{"type":"string","description":%s}`, name, client.Quote(argument.Get("description").Text())))
		if argument.Get("required").True() {
			required = append(required, string(name))
		}
	}
	return objectSchema(properties, required)
}

func objectSchema(properties, required []string) wire.Value {
	// It is built from quoted strings, so it parses.
	schema, _ := wire.Parse(fmt.Appendf(nil, `{"type":"object","properties":{%s},"required":[%s]}`,
		strings.Join(properties, ","), strings.Join(required, ",")))
	return schema
}
