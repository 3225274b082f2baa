package source

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/mcpvigil/mcpvigil/internal/judge/aup"
	"github.com/mcpvigil/mcpvigil/record"
)

var (
	servesHTTP = newPattern("streamablehttp streamable_http sseserver ssehandler createmcphandler transport sse_app http_app",
		`\bnew \w*(?:StreamableHTTP|SSE)ServerTransport\b|\bcreateMcpHandler\(|\bNew(?:StreamableHTTP(?:Server|Handler)|SSE(?:Server|Handler))\(|`+
			`\btransport(?:Type)?\s*[=:]\s*["'](?:streamable-http|http|httpStream|sse)["']|\b(?:SseServerTransport|StreamableHTTPSessionManager|streamable_http_app|sse_app|http_app)\(`)
	servesStdio = newPattern("stdio .run(", `\bnew \w*StdioServerTransport\b|\b(?:serveStdio|stdio_server|ServeStdio|NewStdioServer)\(|\bmcp\.StdioTransport\b|\b(?:mcp|server|app)\w*\.run\(\)|\btransport\s*=\s*["']stdio["']`)

	checksOAuth = newPattern("bearer authrouter verifier authsettings authprovider protectedresource jwt",
		`\b(?:[Rr]equireBearer(?:Auth|Token)|mcpAuthRouter|\w*(?:Token|JWT)Verifier|AuthSettings|OAuthServerProvider|RemoteAuthProvider|\w*ProtectedResource\w*|jwtVerify|jwt\.(?:verify|Parse\w*))\b`)
	checksKey = newPattern("authorization x-api-key", `(?i)\b(?:headers?|get)\W{1,3}(?:get\W{2,3})?(?:authorization|x-api-key)\b["'\]]*\s*(?:[^\s="'\]]|==|$)`)

	listensEverywhere = newPattern("0.0.0.0", `(?i)(?:host|listen|addr|bind).{0,60}["']0\.0\.0\.0["':]`)
)

// firstMatch is the first place where a pattern matches. Its file is nil if there is none.
func (t *tree) firstMatch(p pattern) problem {
	for f, m := range t.find(p) {
		return problem{file: f, at: m.start}
	}
	return problem{}
}

func checkAuthMethod(p *pass) {
	http, stdio := p.firstMatch(servesHTTP), p.firstMatch(servesStdio)
	oauth, key := p.firstMatch(checksOAuth), p.firstMatch(checksKey)
	var found problem
	switch {
	case http.file == nil && stdio.file == nil:
		p.notReached("no transport was recognised")
		return
	case http.file == nil && oauth.file == nil:
		p.notApplicable("it is served over stdio alone")
		return
	case http.file == nil:
		found = oauth
		found.severity, found.message = record.SeverityInfo, "the server checks OAuth tokens, but seems to be served over stdio alone, which carries none"
	case oauth.file != nil:
		return
	case key.file != nil:
		found = key
		found.severity, found.message = record.SeverityInfo, "over HTTP the server reads a key or token, and no OAuth check was found"
	default:
		found = http
		found.message = "the server can be served over HTTP, and no authentication was found"
	}
	found.confidence = record.ConfidencePossible
	p.report(found)
}

func checkListensEverywhere(p *pass) {
	for f, m := range p.find(listensEverywhere) {
		if code := m.in(f.code); !strings.Contains(code, "==") && !strings.Contains(code, "!=") && !strings.Contains(code, "localhost") && !strings.Contains(code, "127.") {
			p.report(problem{file: f, at: m.start, confidence: record.ConfidencePossible, message: "0.0.0.0 opens a listener to the whole network"})
		}
	}
}

var databases = libraries{
	"PostgreSQL": "pg postgres psycopg psycopg2 asyncpg github.com/jackc/pgx github.com/lib/pq",
	"MySQL":      "mysql mysql2 pymysql aiomysql github.com/go-sql-driver/mysql",
	"SQLite":     "sqlite3 better-sqlite3 node:sqlite aiosqlite modernc.org/sqlite github.com/mattn/go-sqlite3",
	"MongoDB":    "mongodb mongoose pymongo motor go.mongodb.org/mongo-driver",
	"Redis":      "redis ioredis github.com/redis/go-redis",
	"Neo4j":      "neo4j neo4j-driver github.com/neo4j",
	"SQL Server": "mssql pyodbc pymssql",
}

func checkArchitecture(p *pass) {
	http, stdio := p.firstMatch(servesHTTP), p.firstMatch(servesStdio)
	var parts []string
	if stdio.file != nil {
		parts = append(parts, "serves stdio")
	}
	if http.file != nil {
		parts = append(parts, "serves HTTP")
	}
	found, stores := cmp.Or(http, stdio), map[string]bool{}
	for _, imported := range p.imports() {
		if name := databases.find(imported.name); name != "" {
			stores["uses "+name], found = true, cmp.Or(found, problem{file: imported.file, at: imported.at})
		}
	}
	if found.file == nil {
		p.notReached("no transport or database was recognised")
		return
	}
	found.message = "the server " + strings.Join(append(parts, slices.Sorted(maps.Keys(stores))...), ", ")
	p.report(found)
}

// Base64 is left out: split at its capitals like an identifier, it spells any short word.
var encoded = regexp.MustCompile(`[A-Za-z0-9+/]{60,}`)

// checkAcceptableUse reports each category once, where it is first met.
func checkAcceptableUse(p *pass) {
	files := slices.Clone(p.code)
	if readme := p.rootFile(readmeName); readme != nil {
		files = slices.Insert(files, 0, readme)
	}
	seen := map[string]bool{}
	for _, f := range files {
		text := f.text
		if len(f.libraries) > 0 {
			text = f.code
		}
		for _, lead := range aup.Screen(encoded.ReplaceAllString(text, " ")) {
			if category := lead.Category; !seen[category.ID] {
				seen[category.ID] = true
				line := f.lineSpan(lead.Line - 1)
				p.report(problem{
					file: f, at: line.start + max(0, strings.Index(line.in(f.text), lead.Passage)), key: category.ID,
					severity: category.Severity, confidence: record.ConfidencePossible,
					message: "a lead for review: \"" + lead.Phrase + "\" touches on " + category.Title,
				})
			}
		}
	}
}
