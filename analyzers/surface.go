package analyzers

import (
	"crypto/sha256"
	"slices"
	"strings"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/mcpvigil/mcpvigil/analyzers/internal/rule"
	"github.com/mcpvigil/mcpvigil/internal/wire"
	"github.com/mcpvigil/mcpvigil/record"
)

const (
	maxViews       = 64
	maxOpenLists   = 64
	maxDefinitions = 20_000
)

// listMethod says where a list's result keeps its items and their names.
type listMethod struct {
	kind        record.Kind
	items, name string
}

var listMethods = map[string]listMethod{
	"tools/list":               {record.KindTool, "tools", "name"},
	"prompts/list":             {record.KindPrompt, "prompts", "name"},
	"resources/list":           {record.KindResource, "resources", "uri"},
	"resources/templates/list": {record.KindTemplate, "resourceTemplates", "uriTemplate"},
}

type pageKey struct {
	kind   record.Kind
	view   rule.View
	cursor string
}

type definitionKey struct {
	kind record.Kind
	sum  [sha256.Size]byte
}

// openList is a listing whose next page has not been seen yet.
type openList struct {
	definitions []*rule.Definition
	fromStart   bool
}

// surface joins the pages of lists and remembers what each view was shown.
type surface struct {
	definitions *simplelru.LRU[definitionKey, *rule.Definition]
	open        *simplelru.LRU[pageKey, openList]
	tools       *simplelru.LRU[rule.View, map[string]*rule.Definition]
}

func newSurface() *surface {
	return &surface{
		definitions: newLRU[definitionKey, *rule.Definition](maxDefinitions),
		open:        newLRU[pageKey, openList](maxOpenLists),
		tools:       newLRU[rule.View, map[string]*rule.Definition](maxViews),
	}
}

func viewOf(ex *rule.Exchange) rule.View {
	var names []string
	for name := range ex.ClientCapabilities().Members() {
		names = append(names, name.Text())
	}
	slices.Sort(names)
	return rule.View{Revision: ex.Revision, Capabilities: strings.Join(names, ","), Identity: ex.Identity}
}

func (s *surface) tool(view rule.View, name string) *rule.Definition {
	tools, _ := s.tools.Get(view)
	return tools[name]
}

// add returns the listing that ex continues, or nil if it lists nothing.
func (s *surface) add(ex *rule.Exchange) *rule.Listing {
	result := ex.Resp.Result
	if result.Kind() != wire.Object || ex.From == record.Server {
		return nil
	}
	if ex.Method == "initialize" || ex.Method == "server/discover" {
		server := s.define(record.KindServer, "", result)
		return &rule.Listing{Kind: record.KindServer, View: viewOf(ex), Definitions: []*rule.Definition{server}, Complete: true}
	}
	method, lists := listMethods[ex.Method]
	if !lists || result.Get(method.items).Kind() != wire.Array {
		return nil
	}

	view := viewOf(ex)
	list := openList{fromStart: true}
	if cursor := ex.Req.Params.Get("cursor"); cursor.Given() {
		list, _ = s.open.Get(pageKey{method.kind, view, cursor.Text()})
		list.definitions = slices.Clip(list.definitions)
	}
	for item := range result.Get(method.items).Items() {
		list.definitions = append(list.definitions, s.define(method.kind, item.Get(method.name).Text(), item))
	}
	next := result.Get("nextCursor")
	// Only the stateless revision makes the empty string a cursor.
	more := next.Kind() == wire.String && (!next.Is("") || ex.Revision.Stateless())
	if more {
		s.open.Add(pageKey{method.kind, view, next.Text()}, list)
	}
	listing := &rule.Listing{Kind: method.kind, View: view, Definitions: list.definitions, Complete: list.fromStart && !more}
	if method.kind == record.KindTool {
		s.rememberTools(listing)
	}
	return listing
}

func (s *surface) define(kind record.Kind, name string, item wire.Value) *rule.Definition {
	key := definitionKey{kind, sha256.Sum256(item.Raw())}
	def, known := s.definitions.Get(key)
	if !known {
		def = &rule.Definition{Kind: kind, Name: name, Value: detach(item)}
		s.definitions.Add(key, def)
	}
	return def
}

func (s *surface) rememberTools(listing *rule.Listing) {
	tools, known := s.tools.Get(listing.View)
	if !known || listing.Complete || len(tools) > maxDefinitions {
		tools = map[string]*rule.Definition{}
		s.tools.Add(listing.View, tools)
	}
	for _, def := range listing.Definitions {
		tools[def.Name] = def
	}
}
