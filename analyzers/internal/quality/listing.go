package quality

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/mcpvigil/mcpvigil/analyzers/internal/rule"
	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
	"github.com/mcpvigil/mcpvigil/record"
)

const (
	notableTokens, heavyTokens = 8_000, 32_000
	bytesPerToken              = 4
)

func listingRules() []rule.Rule {
	return []rule.Rule{onToolList(tokenCost, record.Rule{
		ID: "quality/token-cost", Title: "The tool list takes much of the model's context", Severity: record.SeverityInfo,
		Meaning:     "Names, descriptions and input schemas are sent with every turn. They come to more than 8,000 tokens, estimated at four bytes of compact JSON each; above 32,000 it ranks low.",
		Example:     "90 tools take about 21,000 tokens before the user has said a word.",
		Remediation: "Shorten the largest definitions, merge tools that differ little, or let users choose sets of tools.",
	}), onToolList(mixedNaming, record.Rule{
		ID: "quality/mixed-naming", Title: "Tool names follow several styles", Severity: record.SeverityInfo,
		Meaning:     "Models carry one tool's style over to the next, and call names that do not exist.",
		Example:     "`get_user` stands beside `listOrders`.",
		Remediation: "Use one style for all of a server's tools.",
	}), onToolList(namedBackends, record.Rule{
		ID: "quality/named-backend", Title: "Tools name the data stores behind the server", Severity: record.SeverityInfo,
		Meaning:     "This is an inventory, not a fault: the definitions speak of these databases, which tells a reviewer what the server may reach and which injection probes matter.",
		Example:     "`query` is described as `Runs a PostgreSQL statement.`",
		Remediation: "Check that the server's account on each store has no more rights than its tools need.",
	})}
}

type tokens int

// tokensOf counts what a client passes to the model, however the server indented it.
func tokensOf(def *rule.Definition) int {
	return int(rule.Once(&def.Memory, func() tokens {
		size := len(def.Name) + len(def.Value.Get("description").Bytes()) + compactSize(def.Value.Get("inputSchema"))
		return tokens(size/bytesPerToken + 1)
	}))
}

func compactSize(v wire.Value) int {
	size := len(v.Raw()) - spaces(v.Raw())
	for text := range v.Strings() {
		size += spaces(text.Raw())
	}
	return size
}

func spaces(text []byte) (count int) {
	for _, c := range text {
		if c <= ' ' {
			count++
		}
	}
	return count
}

func tokenCost(p *rule.Pass, definitions []*rule.Definition) {
	total := 0
	for _, def := range definitions {
		total += tokensOf(def)
	}
	if total <= notableTokens {
		return
	}
	bySize := slices.SortedStableFunc(slices.Values(definitions), func(a, b *rule.Definition) int { return cmp.Compare(tokensOf(b), tokensOf(a)) })
	var largest []string
	for _, def := range bySize[:min(len(bySize), 5)] {
		largest = append(largest, fmt.Sprintf("%s (%d)", def.Name, tokensOf(def)))
	}
	problem := rule.Problem{
		Message:  fmt.Sprintf("the list of %d tools takes about %d tokens", len(definitions), total/100*100),
		Evidence: "the largest: " + strings.Join(largest, ", "), Confidence: record.ConfidenceLikely,
	}
	if total > heavyTokens {
		problem.Severity = record.SeverityLow
	}
	p.Report(problem)
}

// styleOf is empty for a single word, and for a name that mixes styles itself,
// as one with a namespace does.
func styleOf(name string) string {
	snake, kebab := strings.Contains(name, "_"), strings.Contains(name, "-")
	camel := len(name) > 1 && strings.ContainsFunc(name[1:], unicode.IsUpper) && strings.ContainsFunc(name, unicode.IsLower)
	switch {
	case strings.Contains(name, " "): // a fault of protocol
	case snake && !kebab && !camel:
		return "snake_case"
	case kebab && !snake && !camel:
		return "kebab-case"
	case camel && !snake && !kebab:
		return "camelCase"
	}
	return ""
}

func mixedNaming(p *rule.Pass, definitions []*rule.Definition) {
	byStyle := map[string][]string{}
	for _, def := range definitions {
		if style := styleOf(def.Name); style != "" {
			byStyle[style] = append(byStyle[style], def.Name)
		}
	}
	if len(byStyle) > 1 {
		reportGroups(p, "the tools' names mix ", byStyle, record.ConfidenceConfirmed)
	}
}

func reportGroups(p *rule.Pass, lead string, groups map[string][]string, confidence record.Confidence) {
	labels := slices.Sorted(maps.Keys(groups))
	var lines []string
	for _, label := range labels {
		lines = append(lines, label+": "+quoteNames(groups[label]))
	}
	p.Report(rule.Problem{Message: lead + strings.Join(labels, ", "), Evidence: strings.Join(lines, "\n"), Confidence: confidence})
}

var backends = map[string]string{
	"postgres": "PostgreSQL", "postgresql": "PostgreSQL", "mysql": "MySQL", "mariadb": "MariaDB", "sqlite": "SQLite",
	"mssql": "SQL Server", "mongodb": "MongoDB", "redis": "Redis", "neo4j": "Neo4j", "elasticsearch": "Elasticsearch",
	"opensearch": "OpenSearch", "dynamodb": "DynamoDB", "clickhouse": "ClickHouse", "bigquery": "BigQuery", "duckdb": "DuckDB",
	"firestore": "Firestore", "qdrant": "Qdrant", "weaviate": "Weaviate", "milvus": "Milvus", "couchbase": "Couchbase",
}

type backendNames []string

var sentenceEnd = regexp.MustCompile(`\.\s|\n\s*\n|\(?e\.g|such as`)

// backendsOf reads the name and the first sentence. Later ones tend to give examples.
func backendsOf(def *rule.Definition) (names backendNames) {
	opening := strings.ToLower(def.Name + " " + sentenceEnd.Split(descriptionOf(def.Value), 2)[0])
	for word := range strings.FieldsFuncSeq(opening, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }) {
		if name := backends[word]; name != "" && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

func namedBackends(p *rule.Pass, definitions []*rule.Definition) {
	byBackend := map[string][]string{}
	for _, def := range definitions {
		for _, name := range rule.Once(&def.Memory, func() backendNames { return backendsOf(def) }) {
			byBackend[name] = append(byBackend[name], def.Name)
		}
	}
	if len(byBackend) > 0 {
		reportGroups(p, "the tools speak of ", byBackend, record.ConfidencePossible)
	}
}
