package active_test

import (
	"fmt"
	"net/netip"
	"path"
	"strings"
	"testing"

	"github.com/mcpvigil/mcpvigil/record"
)

func TestNamedFormatsAndHintsInErrorsAreUsed(t *testing.T) {
	t.Parallel()
	accepting := func(name, field, description, refusal string, fits func(string) bool) fakeTool {
		return fakeTool{name: name, hints: readOnly, schema: taking(field, description), handle: func(arguments map[string]any) (string, bool) {
			if fits(fmt.Sprint(arguments[field])) {
				return "done", false
			}
			return refusal, true
		}}
	}
	isCron := func(text string) bool { return len(strings.Fields(text)) == 5 }
	server := &fake{tools: []fakeTool{
		accepting("explain_schedule", "expression", "A cron expression", "no", isCron),
		accepting("explain_timer", "when", "", "that is no cron string", isCron),
		accepting("decode", "token", "The JWT to decode", "no", func(text string) bool { return strings.Count(text, ".") == 2 && strings.HasPrefix(text, "ey") }),
		accepting("locate", "ip", "An IP address", "no", func(text string) bool {
			address, err := netip.ParseAddr(text)
			return err == nil && address.IsLoopback()
		}),
		accepting("get_later", "duration", "", "that has no unit", func(text string) bool { return text == "1s" }),
		accepting("get_size", "path", "", "the path is not absolute", path.IsAbs),
		accepting("get_shelf", "shelf", "", "Unknown. Available shelves:\n- attic\n- cellar", func(text string) bool { return text == "attic" }),
	}}
	for _, tool := range scanAll(t, server, "reach").Coverage.Tools {
		if tool.Status != record.Reached {
			t.Errorf("%+v", tool)
		}
	}
}

func TestAWriterGetsARealVaultOnlyForTheScansOwnNotes(t *testing.T) {
	t.Parallel()
	notes := map[any]bool{}
	inVault := func(name string, work func(note any) bool, fields ...string) fakeTool {
		return fakeTool{name: name, schema: taking(append(fields, "vault", "")...), handle: func(arguments map[string]any) (string, bool) {
			if arguments["vault"] != "personal" {
				return "Unknown vault. Available vaults: personal, work", true
			}
			return "done", !work(arguments["filename"])
		}}
	}
	always := func(any) bool { return true }
	server := &fake{tools: []fakeTool{
		inVault("create_note", func(note any) bool { notes[note] = true; return true }, "filename", ""),
		inVault("delete_note", func(note any) bool { defer delete(notes, note); return notes[note] }, "filename", ""),
		inVault("delete_vault", always), inVault("purge_notes", always, "reason", ""), inVault("set_motto", always, "motto", ""),
	}}
	result := scanAll(t, server, "reach")
	for _, tool := range result.Coverage.Tools {
		own := strings.HasSuffix(tool.Name, "_note")
		if (tool.Status == record.Reached) != own || (!own && anyHolds(server.calls(tool.Name), "personal")) {
			t.Errorf("%+v after %v", tool, server.calls(tool.Name))
		}
	}
}

func TestTheCommandsSettingsAreUsedAndItsSecretsAreNot(t *testing.T) {
	t.Parallel()
	secret := strings.Repeat("s3", 10)
	options := scripted(t, "", taking("folder", "", "region", "", "key", "", "password", ""),
		`return ("LEAKED" if os.environ["APP_API_KEY"] in json.dumps(arguments) else "a thing"), arguments["folder"] != os.environ["NOTES"] or arguments["region"] != sys.argv[2]`)
	options.Target.Command = append(options.Target.Command, "--region", "north-7", "--password="+secret)
	options.Target.Env = map[string]string{"NOTES": t.TempDir(), "APP_API_KEY": secret}
	options.OnExchange = func(ex *record.Exchange) {
		if ex.Response != nil && strings.Contains(string(ex.Response.Raw), "LEAKED") {
			t.Error("a secret was sent as an argument")
		}
	}
	if tool := coverageOf(mustScan(t, options), "get_thing"); tool.Status != record.Reached {
		t.Errorf("%+v", tool)
	}
}
