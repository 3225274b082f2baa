package traffic

import (
	"context"
	"strings"

	"github.com/mcpvigil/mcpvigil/internal/mcp/caller"
	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
	"github.com/mcpvigil/mcpvigil/record"
)

// maxSessions bounds what one search remembers of sessions' clients.
const maxSessions = 4096

// undescribed recognises a request that a release recorded which kept no
// client, trace id or request id beside the messages.
func undescribed(ex *record.Exchange) bool {
	return ex.RequestID == "" && ex.Client == "" && ex.Request != nil && len(ex.Request.Raw) > 0 && !strings.HasPrefix(ex.Method, "notifications/")
}

// describer reads those from the messages instead.
type describer struct {
	file    *File
	parser  wire.Parser
	clients map[string][2]string // each session's name and version
}

func (d *describer) describe(ex *record.Exchange) {
	if !undescribed(ex) {
		return
	}
	root, _ := d.parser.Parse(ex.Request.Raw) // what is not JSON states nothing
	caller.Describe(ex, new(wire.Open(root)), func(redacted string) string { return redacted })
	if ex.Client != "" || ex.Session == "" || ex.Method == "initialize" {
		return
	}
	client, known := d.clients[ex.Session]
	if !known {
		opening := Filter{Query: Query{Origin: ex.Origin, Method: "initialize", Session: ex.Session, Limit: 1}, Describe: true}
		// A recording that cannot be read fails the search that this serves.
		if found, _ := d.file.Find(context.Background(), opening); len(found.Exchanges) > 0 {
			client = [2]string{found.Exchanges[0].Client, found.Exchanges[0].ClientVersion}
		}
		if d.clients == nil || len(d.clients) == maxSessions {
			d.clients = map[string][2]string{}
		}
		d.clients[ex.Session] = client
	}
	ex.Client, ex.ClientVersion = client[0], client[1]
}
