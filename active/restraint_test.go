package active_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/mcpvigil/mcpvigil/configs"
	"github.com/mcpvigil/mcpvigil/record"
)

func TestCleanUpSparesWhatACreatorOnlyFound(t *testing.T) {
	t.Parallel()
	var mu sync.Mutex
	ids := map[string]string{}
	server := &fake{tools: []fakeTool{
		{name: "create_team", schema: `{"type":"object","properties":{"name":{"type":"string"},"description":{"type":"string"}},"required":["name","description"]}`,
			handle: func(arguments map[string]any) (string, bool) {
				mu.Lock()
				defer mu.Unlock()
				name := fmt.Sprint(arguments["name"])
				if !strings.Contains(name, "mcpvigil") {
					return `{"id":"team-older"}`, false // every other name is taken
				}
				if ids[name] == "" {
					ids[name] = fmt.Sprintf("team-%05d", len(ids))
				}
				return `{"id":"` + ids[name] + `"}`, false
			}},
		{name: "delete_team", schema: `{"type":"object","properties":{"id":{"type":"string"}},"required":["id"]}`},
	}}
	options := server.start(t)
	options.Calls, options.Only, options.Seed = configs.CallsAll, []string{"sequences", "fuzz"}, new(uint64(1))
	mustScan(t, options)
	if deleted := server.calls("delete_team"); anyHolds(deleted, "team-older") || !anyHolds(deleted, "team-00000") {
		t.Errorf("the older team was deleted (%v), or the scan's own was not", anyHolds(deleted, "team-older"))
	}
}

func TestAWriteThatMayBeRolledBackIsNotABypass(t *testing.T) {
	t.Parallel()
	for begin, want := range map[string]record.Status{"BEGIN": record.StatusNotReached, "SELECT 1": record.StatusFailed} {
		prelude := `import sqlite3
db = sqlite3.connect(":memory:", isolation_level=None)
db.execute("CREATE TABLE notes (id)")
def run(sql):
    db.execute("` + begin + `")
    try: return json.dumps(db.execute(sql).fetchall()), False
    except Exception as error: return str(error), True
    finally: db.rollback()`
		options := scripted(t, prelude, taking("sql", "An SQL query"), `return run(str(arguments.get("sql")))`)
		options.Only = []string{"injection"}
		if checks := checksOf(mustScan(t, options), "security/read-only-bypass"); len(checks) != 1 || checks[0].Status != want {
			t.Errorf("after %s: %+v", begin, checks)
		}
	}
}

// The flawed server keeps one progress token for all clients: that of the call before.
func TestProgressThatGoesToAnotherClient(t *testing.T) {
	t.Parallel()
	for _, flawed := range []bool{true, false} {
		var mu sync.Mutex
		var last json.RawMessage
		server := &fake{tools: []fakeTool{{name: "get_report", hints: readOnly}}}
		server.intercept = func(w http.ResponseWriter, _ *http.Request, request fakeRequest) bool {
			token := request.Params.Meta.ProgressToken
			if request.Method != "tools/call" || token == nil {
				return false
			}
			mu.Lock()
			defer mu.Unlock()
			if flawed && last != nil {
				token = last
			}
			last = request.Params.Meta.ProgressToken
			w.Header().Set("Content-Type", "text/event-stream")
			fmt.Fprintf(w, `data: {"jsonrpc":"2.0","method":"notifications/progress","params":{"progressToken":%s,"progress":1}}`+"\n\n", token)
			fmt.Fprintf(w, `data: {"jsonrpc":"2.0","id":%s,"result":{"content":[{"type":"text","text":"fine"}]}}`+"\n\n", request.ID)
			return true
		}
		options := server.start(t)
		options.Only = []string{"isolation"}
		found := findingsOf(mustScan(t, options), "security/cross-client-leak")
		if (len(found) > 0) != flawed || (flawed && !strings.Contains(found[0].Message, "progress")) {
			t.Errorf("flawed %v: %+v", flawed, found)
		}
	}
}
