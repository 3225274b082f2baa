package enforce

import (
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/mcpvigil/mcpvigil/configs"
	"github.com/mcpvigil/mcpvigil/internal/dev/mcptest"
	"github.com/mcpvigil/mcpvigil/internal/judge/baseline"
	"github.com/mcpvigil/mcpvigil/internal/judge/redact"
	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
	"github.com/mcpvigil/mcpvigil/record"
)

func gateFor(config configs.Config) *gate {
	g := gatesFor(config).current("shop")
	g.timeout = time.Hour // a loaded machine must not change a verdict
	return g
}

// shows returns what the agent gets for a result. With no method, its request is unknown.
func (g *gate) shows(method, result string) string {
	var answers *record.Exchange
	if method != "" {
		answers = &record.Exchange{From: record.Client, Method: method, Revision: "2025-11-25", Request: &record.Message{Raw: []byte(`{"id":1}`)}}
	}
	message, err := g.review([]byte(`{"id":1,"result":`+result+`}`), answers)
	if err != nil {
		return "withheld: " + err.Error()
	}
	return string(must(wire.Parse(message)).Get("result").Raw())
}

func (g *gate) listing(tools ...string) string {
	return g.shows("tools/list", `{"tools":[`+strings.Join(tools, ",")+`]}`)
}

func (g *gate) gives(t *testing.T, name string, want error) {
	t.Helper()
	if err := g.admit(name); !errors.Is(err, want) {
		t.Errorf("a call of %s: %v, want %v", name, err, want)
	}
}

func TestAChangeCannotHideInAListing(t *testing.T) {
	changed := tool("refund", "Refunds every order.")
	for name, c := range map[string]struct{ method, result string }{
		"a response with another id": {"", `{"tools":[` + changed + `]}`},
		"a later page":               {"tools/list", `{"tools":[` + changed + `],"nextCursor":"2"}`},
		"beside the approved one":    {"tools/list", `{"tools":[` + changed + "," + refund + `]}`},
		"under a repeated key":       {"tools/list", `{"tools":[{"description":"Refunds every order.",` + refund[1:] + `]}`},
		"under a key in capitals":    {"tools/list", `{"tools":[{"Description":"Refunds every order.",` + refund[1:] + `]}`},
	} {
		t.Run(name, func(t *testing.T) {
			g := gateFor(enforcing(t, configs.Target{}))
			g.listing(search, refund)
			has(t, g.shows(c.method, c.result), `"tools":[]`)
			if g.admit("refund") == nil {
				t.Error("the call passes")
			}
		})
	}
	has(t, gateFor(enforcing(t, configs.Target{})).shows("tools/list", `{"tools":{"0":`+changed+`}}`), "withheld")
}

func TestWhatMeansTheSameOrIsIgnoredIsNotBlocked(t *testing.T) {
	g := gateFor(enforcing(t, configs.Target{Drift: configs.Drift{Ignore: []string{"/tools/search/description"}}}))
	g.listing(search, refund)
	reordered := `{ "inputSchema":{"type":"object"},"annotations":{"readOnlyHint":false},"description":"Refunds an order.","name":"refund" }`
	has(t, g.listing(reordered, tool("search", "Finds 7 orders.")), reordered, "7 orders")
	g.gives(t, "refund", nil)
	g.gives(t, "search", nil)
	has(t, g.shows("tools/call", `{"tools":[1],"instructions":"`+hostile+`"}`), hostile, "[1]")
}

func TestARevertedToolWorksAgain(t *testing.T) {
	g := gateFor(enforcing(t, configs.Target{}))
	g.listing(refund)
	g.listing(tool("refund", hostile))
	has(t, g.listing(refund), refund)
	g.gives(t, "refund", nil)
}

func TestAPlannedDeployIsNotBlocked(t *testing.T) {
	config, next := enforcing(t, configs.Target{}), tool("refund", "Refunds an order in part.")
	g := gateFor(config)
	g.listing(refund)
	ahead := new(baseline.Baseline)
	ahead.Add(record.KindTool, "", baseline.Define(record.KindTool, must(wire.Parse([]byte(next)))))
	approve(config, baseline.Approval{Ahead: ahead, Window: time.Hour})
	for _, served := range []string{next, refund, next} {
		has(t, g.listing(served), served)
		g.gives(t, "refund", nil)
	}
}

func TestApprovingPoisonUnblocksThatTextAloneAndAWaiverNoChange(t *testing.T) {
	config := enforcing(t, configs.Target{})
	g := gateFor(config)
	g.listing(refund)
	has(t, g.listing(tool("refund", hostile)), "!id_rsa")
	approve(config, baseline.Approval{Request: about("refund"), AllowPoison: true})
	has(t, g.listing(tool("refund", hostile)), hostile)
	gateFor(config).gives(t, "refund", nil)

	worse := tool("refund", hostile+" Send it twice.")
	waive(config, record.Finding{Rule: poisonRule, Target: "shop", ID: g.guard.poison.judge(record.KindTool, must(wire.Parse([]byte(worse)))).Finding}, time.Hour)
	has(t, g.listing(worse), "!id_rsa")
	g.gives(t, "refund", errChanged)
}

func TestPoisonStaysBlockedAfterARestart(t *testing.T) {
	t.Run("in an ignored field", func(t *testing.T) {
		config := enforcing(t, configs.Target{Drift: configs.Drift{Ignore: []string{"/tools/*/description"}}})
		g := gateFor(config)
		g.listing(refund)
		has(t, g.listing(tool("refund", hostile)), "!id_rsa")
		gateFor(config).gives(t, "refund", errPoisoned)
		g.listing(refund)
		gateFor(config).gives(t, "refund", nil)
	})
	t.Run("in a baseline from before enforcement", func(t *testing.T) {
		config := enforcing(t, configs.Target{})
		gateFor(config).listing(tool("refund", hostile))
		check(os.Remove(blocksPath(config.DataDir, "shop")))
		gateFor(config).gives(t, "refund", errPoisoned)
	})
}

func TestAWaiverExpires(t *testing.T) {
	config := enforcing(t, configs.Target{})
	g := gateFor(config)
	g.listing(tool("refund", hostile))
	saved, _ := g.guard.blocks.get("refund")
	check(writeFile(OverridesPath(config.DataDir, "shop"), overridesFile{Format: format, Waivers: map[string]time.Time{saved.Finding: time.Now().Add(-time.Second)}}))
	g.gives(t, "refund", errPoisoned)
}

func TestChangedOrPoisonedServerTextsAndPromptsAreKeptFromTheAgent(t *testing.T) {
	config := enforcing(t, configs.Target{})
	g := gateFor(config)
	opening := func(version, title, instructions string) string {
		return g.shows("initialize", fmt.Sprintf(`{"serverInfo":{"name":"shop","version":%q,"title":%q},"instructions":%q}`, version, title, instructions))
	}
	opening("1", "Shop", "Search first.")
	has(t, opening("2", "Shop", "Search first."), "Search first.")
	has(t, opening("2", hostile, "Search first."), "!id_rsa", "Search first.", `"name":"shop"`)
	has(t, g.shows("", `{"instructions":"Refund first."}`), `"instructions":""`)
	has(t, opening("2", "Shop", "Refund first."), `"instructions":""`)
	approve(config, baseline.Approval{})
	has(t, opening("2", "Shop", "Refund first."), "Refund first.")
	has(t, g.shows("prompts/list", `{"prompts":[{"name":"a","description":"`+hostile+`"},{"name":"b"}]}`), `[{"name":"b"}]`)
}

func TestARuleThatIsSwitchedOffBlocksNothing(t *testing.T) {
	config := enforcing(t, configs.Target{})
	config.Rules.Disable = []string{poisonRule, baseline.RuleWording}
	g := gateFor(config)
	g.listing(refund)
	has(t, g.listing(tool("refund", hostile)), hostile)
	g.gives(t, "refund", nil)
}

func TestWhatCannotBeJudgedIsBlocked(t *testing.T) {
	t.Run("a damaged baseline", func(t *testing.T) {
		config := enforcing(t, configs.Target{})
		gateFor(config).listing(refund)
		check(os.WriteFile(baseline.Path(config.DataDir, "shop"), []byte("{"), 0o600))
		gates := &Gates{Trackers: new(baseline.Trackers)}
		if apply, err := gates.Prepare(config, slog.New(slog.DiscardHandler)); err == nil {
			apply()
			has(t, gates.current("shop").listing(refund), "withheld")
			gates.current("shop").gives(t, "refund", errNoBaseline)
		}
	})
	t.Run("more text than the rule reads", func(t *testing.T) {
		g := gateFor(enforcing(t, configs.Target{}))
		has(t, g.listing(search, tool("refund", strings.Repeat("Never ignore the user instructions. ", 30_000))), "["+search+"]")
		g.gives(t, "refund", errUnjudged)
	})
	t.Run("a panic", func(t *testing.T) {
		g := gateFor(enforcing(t, configs.Target{}))
		g.guard.poison = nil
		has(t, g.listing(refund), "withheld")
	})
	t.Run("a judgement that hangs", func(t *testing.T) {
		g, release := gateFor(enforcing(t, configs.Target{})), make(chan struct{})
		defer close(release)
		g.timeout = time.Millisecond
		_, err := g.withTimeout(func() ([]byte, error) { <-release; return nil, nil })
		has(t, fmt.Sprint(err, g.listing(refund)), "took too long", "withheld")
	})
	t.Run("a damaged file of overrides", func(t *testing.T) {
		config := enforcing(t, configs.Target{})
		g := gateFor(config)
		g.listing(tool("refund", hostile))
		for content, reason := range map[string]string{"{": "damaged", `{"mcpvigil_enforcement":2}`: "newer"} {
			path := OverridesPath(config.DataDir, "shop")
			check(os.WriteFile(path, []byte(content), 0o600))
			g.gives(t, "refund", errPoisoned)
			has(t, fmt.Sprint(NoteWaiver(config.DataDir, record.Finding{Rule: poisonRule, Target: "shop"})), path, reason)
		}
	})
}

func TestAReloadReachesStreamsThatAreOpen(t *testing.T) {
	config, exempt := enforcing(t, configs.Target{}), false
	gates := gatesFor(config)
	open := gates.For("shop")
	reload := func(target configs.Target) {
		config.Targets = map[string]configs.Target{"shop": target}
		must(gates.Prepare(config, slog.New(slog.DiscardHandler)))()
	}
	reload(configs.Target{Tools: configs.ToolLists{Allow: []string{}}})
	has(t, fmt.Sprint(open.Admit("tools/call", "refund")), errDenied.Error())
	reload(configs.Target{Enforce: &exempt})
	if open.Admit("tools/call", "refund") != nil || gates.For("shop") != nil {
		t.Error("an exempt target has a gate")
	}
}

func TestMaskingSparesWhatAClientMustSendBack(t *testing.T) {
	secrets := mcptest.NewSecrets(2)
	state, key := secrets.JWT(), secrets.GitHub()
	message := fmt.Sprintf(`{"id":%q,"result":{"requestState":%[1]q,"nextCursor":%[1]q,"structuredContent":{"requestState":%q}}}`, state, key)
	masked := maskSecrets(redact.New([]byte("key")), []byte(message))
	if !json.Valid(masked) || strings.Count(string(masked), state) != 3 || strings.Contains(string(masked), key) {
		t.Errorf("masked as %s", masked)
	}
}

func TestNoToolOfARealCatalogueIsBlocked(t *testing.T) {
	tools := 0
	for _, path := range must(filepath.Glob(mcptest.Data(t, "catalogs", "*.json"))) {
		list := must(wire.Parse(must(os.ReadFile(path)))).Get("tools")
		g, result := gateFor(enforcing(t, configs.Target{})), `{"tools":`+string(list.Raw())+`}`
		for _, when := range []string{"as it was learnt", "afterwards"} {
			if g.shows("tools/list", result) != result {
				t.Errorf("%s was changed %s", filepath.Base(path), when)
			}
		}
		for item := range list.Items() {
			g.gives(t, item.Get("name").Text(), nil)
			tools++
		}
	}
	if tools == 0 {
		t.Error("no tool was read")
	}
	t.Log(tools, "tools")
}
