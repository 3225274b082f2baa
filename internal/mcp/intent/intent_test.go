package intent

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/mcpvigil/mcpvigil/internal/dev/mcptest"
	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
)

func TestWords(t *testing.T) {
	for name, want := range map[string][]string{
		"github.getHTTPStatus2": {"github", "get", "http", "status", "2"},
		"DELETE-all__Files":     {"delete", "all", "files"},
		"listURLs":              {"list", "urls"},
		"de\u200blete":          {"delete"},
		"":                      nil,
	} {
		if got := Words(name); !slices.Equal(got, want) {
			t.Errorf("Words(%q) = %q, want %q", name, got, want)
		}
	}
}

func tool(t *testing.T, name, description, rest string) Tool {
	t.Helper()
	definition, err := wire.Parse(fmt.Appendf(nil, `{"name":%q,"description":%q,%s}`, name, description, rest))
	if err != nil {
		t.Fatal(err)
	}
	return OfTool(definition)
}

const readOnly = `"annotations":{"readOnlyHint":true}`

func TestToolsThatClaimToBeReadOnly(t *testing.T) {
	const safe, doubtful, contradicted = "safe", "doubtful", "contradicted"
	for _, c := range []struct{ name, description, want string }{
		{"get_workflow_run", "Get a run.", safe},
		{"pull_request_read", "Get the commits and comments of a pull request.", safe},
		{"list_deleted_files", "Lists files that were deleted. Does not delete or modify anything.", safe},
		{"get_order", "Returns an order. Set verbose to see more. Use delete_order to cancel.", safe},
		{"order_status", "The status of an order.", safe},
		{"run_query", "Runs a SQL query.", safe},
		{"execute_sql", "Execute a read-only statement.", safe},
		{"calculate", "Evaluates an arithmetic expression.", safe},
		{"ping_host", "Sends a ping to a host.", safe},
		{"get_settings", "Shows settings, updates and releases.", safe},
		{"order_notes", "Gets the notes of an order.", safe},
		{"user_by_email", "Look up a user.", safe},
		{"login_check", "Finds an account.", safe},
		{"order_pizza", "Finds a shop and orders from it.", doubtful},
		{"email_report", "", doubtful},
		{"git_commit", "Returns the new hash.", doubtful},
		{"replace_symbol", "", contradicted},
		{"k8s.PodsDelete", "", contradicted},
		{"get_or_create_user", "", contradicted},
		{"run_command", "", contradicted},
		{"tidy", "[Beta] This tool permanently deletes old rows.", contradicted},
		{"get_report", "Overwrites the file with fresh figures.", contradicted},
		{"search_replace", "", doubtful},
		{"git_commit", "", doubtful},
		{"deletefile", "", doubtful},
		{"deploy_status", "", doubtful},
		{"add", "Add two numbers.", safe},
		{"get_message", "Reads a message and marks it as read.", doubtful},
		{"get_job", "Fetches the next job. It will be removed from the queue.", doubtful},
		{"get_job", "Fetches the next job. Also deletes it.", doubtful},
		{"check_cache", "Looks at the cache. This cannot be undone.", doubtful},
		{"notes", "List, create or delete notes.", doubtful},
		{"wenjian", "删除文件", doubtful},
	} {
		subject := tool(t, c.name, c.description, readOnly)
		got := doubtful
		ok, reason := subject.ReadOnly()
		if hint, _ := subject.Contradiction(); hint != "" {
			got = contradicted
		} else if ok {
			got = safe
		}
		if got != c.want || ok != (c.want == safe) {
			t.Errorf("%s %q is %s (%s), want %s", c.name, c.description, got, reason, c.want)
		}
	}
}

func TestHintsAndChoices(t *testing.T) {
	for _, rest := range []string{
		`"annotations":{}`,
		`"annotations":{"readOnlyHint":"true"}`,
		`"annotations":{"readOnlyHint":true,"destructiveHint":true}`,
		readOnly + `,"title":"Delete a note"`,
		readOnly + `,"inputSchema":{"properties":{"action":{"enum":["list","delete"]}}}`,
	} {
		if ok, _ := tool(t, "notes", "", rest).ReadOnly(); ok {
			t.Errorf("a tool with %s counts as read-only", rest)
		}
	}
	if hint, _ := tool(t, "delete_note", "", `"annotations":{"destructiveHint":false}`).Contradiction(); hint != "destructiveHint" {
		t.Errorf("a deleting tool contradicts %q", hint)
	}
}

// Real tools' own hints are the reference here, though a few of them are wrong.
func TestRealCatalogues(t *testing.T) {
	files, _ := filepath.Glob(mcptest.Data(t, "catalogs", "*.json"))
	var readers, refused, reported, writers, missed int
	for _, file := range files {
		text, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		root, _ := wire.Parse(text)
		for definition := range root.Get("tools").Items() {
			subject, name := OfTool(definition), definition.Get("name").Text()
			hint, clue := subject.Contradiction()
			if hint != "" {
				reported++
				t.Logf("reported: %s, %s: %s", name, hint, clue)
			}
			if subject.Hints.ReadOnly {
				readers++
				if ok, reason := subject.ReadOnly(); !ok {
					refused++
					t.Logf("refused: %s: %s", name, reason)
				}
			} else if definition.Get("annotations").Get("destructiveHint").True() {
				writers++
				if !subject.Suspected.Any(Mutates) {
					missed++
					t.Logf("missed: %s", name)
				}
			}
		}
	}
	t.Logf("%d of %d read-only tools refused, %d reported; %d of %d destructive tools unsuspected", refused, readers, reported, missed, writers)
	if readers == 0 || refused*10 > readers || reported*50 > readers || missed*4 > writers {
		t.Error("want at most 10% refused, 2% reported and 25% unsuspected")
	}
}

func FuzzOf(f *testing.F) {
	f.Add("get_or_create", "Reads, then deletes it. Cannot be undone")
	f.Fuzz(func(t *testing.T, name, description string) {
		if i := Of(name, description); i.Stated&^i.Suspected != 0 {
			t.Errorf("stated %v but suspected only %v", i.Stated, i.Suspected)
		}
	})
}
