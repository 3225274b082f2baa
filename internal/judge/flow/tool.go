package flow

import (
	"slices"

	"github.com/mcpvigil/mcpvigil/configs"
	"github.com/mcpvigil/mcpvigil/internal/mcp/intent"
	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
)

// Tool is what a tool's name and hints say about its part in a flow. The zero
// value is a source of which nothing is known.
type Tool struct {
	open, closed bool // what openWorldHint says, if it is given
	web          bool // returns what anyone may read
	mailbox      bool // returns what others wrote, for the user's eyes only
	reads        bool
	mutates      bool
	sends        bool
	executes     bool
	// files is set if it keeps or checks the destinations that it is given, and does not contact them.
	files bool
}

var (
	webWords      = wordSet(`web website webpage url urls browse browser navigate crawl scrape news wiki wikipedia rss arxiv http internet`)
	mailboxWords  = wordSet(`mail mails email emails gmail inbox mailbox message messages thread calendar drive`)
	sharingWords  = wordSet(`upload webhook share invite forward reply post publish permission permissions collaborator forwarding transfer payment pay mail email sms message http request`)
	transferWords = wordSet(`submit upload export sync post webhook http`)
	filingWords   = wordSet(`block blocklist blacklist deny spam phishing abuse quarantine flag reputation whois bookmark bookmarks note notes
		memory remember contact contacts lead draft label cite citation`)
)

// ToolOf reads a tool's definition, which may be absent.
func ToolOf(name string, definition wire.Value) Tool {
	words := intent.Words(name)
	named := func(set map[string]bool) bool {
		return slices.ContainsFunc(words, func(word string) bool { return set[word] })
	}
	does := intent.Of(name, definition.Get("description").Text()).Stated
	hints := definition.Get("annotations")
	world := hints.Get("openWorldHint")
	t := Tool{
		open: world.True(), closed: world.Kind() == wire.Bool && !world.True(),
		web: named(webWords), mailbox: named(mailboxWords), executes: does.Any(intent.Executes),
		reads: hints.Get("readOnlyHint").True() || does.Any(intent.Reads) && !does.Any(intent.Mutates),
	}
	t.mutates = !t.reads && does.Any(intent.Mutates)
	t.files = !does.Any(intent.Sends|intent.Executes) && named(filingWords) && !named(transferWords)
	t.sends = !t.reads && !t.files && (does.Any(intent.Sends) || named(sharingWords))
	return t
}

// trust is how a result is treated. One of which nothing is known is both untrusted and private.
type trust struct {
	untrusted bool // its prose may be an attacker's
	private   bool // its text should not leave
	declared  bool // a hint or the config says which
	public    bool // it is a web page, where nothing is a record's field or a secret of the user's
}

func trustOf(tool Tool, content configs.Content, fetchesLink bool) trust {
	switch {
	case content == configs.ContentPrivate || content == "" && tool.closed:
		return trust{private: true, declared: true}
	case fetchesLink || tool.web:
		return trust{untrusted: true, declared: true, public: true}
	case content == configs.ContentUntrusted || tool.open:
		return trust{untrusted: true, declared: true, private: content == "" && tool.mailbox}
	}
	return trust{untrusted: true, private: true}
}
