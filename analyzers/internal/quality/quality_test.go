package quality_test

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/mcpvigil/mcpvigil/analyzers"
	"github.com/mcpvigil/mcpvigil/analyzers/internal/quality"
	"github.com/mcpvigil/mcpvigil/analyzers/internal/ruletest"
	"github.com/mcpvigil/mcpvigil/configs"
	"github.com/mcpvigil/mcpvigil/internal/dev/mcptest"
	"github.com/mcpvigil/mcpvigil/record"
)

const readOnly = `{"readOnlyHint":true}`

func define(name, description, annotations, schemaMembers string) string {
	return fmt.Sprintf(`{"name":%q,"description":%q,"annotations":%s,"inputSchema":{"type":"object",%s}}`, name, description, annotations, schemaMembers)
}

func tool(name, description, annotations string) string {
	return define(name, description, annotations, `"properties":{}`)
}

func list(tools ...string) []*record.Exchange {
	return []*record.Exchange{ruletest.Tools("[" + strings.Join(tools, ",") + "]")}
}

func withSchema(members string) []*record.Exchange {
	return list(define("find_orders", "Finds open orders, up to a limit.", readOnly, members))
}

func withParameters(properties string) []*record.Exchange {
	return withSchema(`"properties":{` + properties + `}`)
}

func many(count, size int) []*record.Exchange {
	var tools []string
	for i := range count {
		tools = append(tools, tool(fmt.Sprint("get_", i), fmt.Sprint("Reads shelf ", i, strings.Repeat(" and more", size/9)), readOnly))
	}
	return list(tools...)
}

func failing(arguments, text string) []*record.Exchange {
	return append(withSchema(`"properties":{"limit":{"type":"integer"},"shop_id":{"type":"string","description":"A shop."}},"required":["shop_id"]`),
		ruletest.Call("tools/call", `{"name":"find_orders","arguments":`+arguments+`}`,
			fmt.Sprintf(`{"isError":true,"content":[{"type":"text","text":%q}]}`, text)))
}

func ending(method string, outcome record.Outcome, standing bool) []*record.Exchange {
	ex := ruletest.Call(method, "{}", "{}")
	ex.Response, ex.Outcome, ex.Standing = nil, outcome, standing
	return []*record.Exchange{ex}
}

type transcripts = [][]*record.Exchange

const valid, mistyped = `{"shop_id":"s"}`, `{"shop_id":"s","limit":"ten"}`

var cases = map[string]struct{ fires, misses transcripts }{
	"quality/missing-description": {
		transcripts{list(tool("find", " ", readOnly)), {ruletest.Call("prompts/list", "{}", `{"prompts":[{"name":"p"}]}`)}},
		transcripts{list(tool("find", "Looks for orders.", readOnly)), list("null")},
	},
	"quality/vague-description": {
		transcripts{list(tool("get_data", "Gets the data.", readOnly)), list(tool("find", "TODO: write this", readOnly))},
		transcripts{list(tool("add", "Add two numbers", readOnly)), list(tool("find", "查找订单", readOnly)), list(tool("find", "Todo items of a user", readOnly))},
	},
	"quality/duplicate-description": {
		transcripts{list(tool("get_a", "Reads a user.", readOnly), tool("get_b", "Reads a user.", readOnly))},
		transcripts{list(tool("get_a", "", readOnly), tool("get_b", "", readOnly))},
	},
	"quality/undescribed-parameter": {
		transcripts{withParameters(`"t":{"type":"number"}`)},
		transcripts{withParameters(`"limit":{"type":"number"},"o":{"enum":["a"]},"u":{"anyOf":[{"description":"A user."}]}`)},
	},
	"quality/shapeless-parameter": {
		transcripts{withParameters(`"options":{"type":"object"}`), withParameters(`"x":{}`)},
		transcripts{withParameters(`"x":{"description":"Any JSON."},"tags":{"type":"object","additionalProperties":{"type":"string"}}`)},
	},
	"quality/unconstrained-parameter": {
		transcripts{withParameters(`"o":{"type":"string","description":"One of: asc, desc"}`), withParameters(`"startDate":{"type":"string"}`)},
		transcripts{
			withParameters(`"o":{"type":"string","description":"One of the shops, if any."}`),
			withParameters(`"date":{"type":"string","description":"As YYYY-MM-DD"},"update":{"type":"string"}`),
		},
	},
	"quality/undeclared-required": {
		transcripts{withSchema(`"properties":{"user_id":{}},"required":["userId"]`)},
		transcripts{withSchema(`"properties":{"id":{}},"anyOf":[{"required":["id"]}]`)},
	},
	"quality/invalid-default": {
		transcripts{withParameters(`"n":{"type":"integer","default":"10"}`), withParameters(`"o":{"enum":["a"],"default":"b"}`)},
		transcripts{withParameters(`"n":{"type":"integer","default":null},"m":{"type":["string","number"],"default":1},"default":{"type":"string"}`)},
	},
	"quality/missing-annotations": {
		transcripts{list(tool("find", "Looks.", `{"title":"Find"}`))},
		transcripts{list(tool("find", "Looks.", `{"readOnlyHint":false}`))},
	},
	"quality/unmarked-destructive": {
		transcripts{list(tool("delete_order", "Is final.", "{}"))},
		transcripts{list(tool("delete_order", "Is final.", `{"destructiveHint":true}`), tool("list_deleted_orders", "Looks.", "{}"))},
	},
	"quality/misleading-annotation": {
		transcripts{
			list(tool("delete_file", "Is final.", readOnly)), list(tool("replace_symbol", "Edits a file.", readOnly)),
			list(tool("drop_table", "Is final.", `{"destructiveHint":false}`)), list(tool("find", "Looks.", `{"readOnlyHint":true,"destructiveHint":true}`)),
		},
		transcripts{list(tool("page", "Sends a GET request to the site.", readOnly), tool("list_deleted_files", "Lists what was deleted.", readOnly), tool("create_file", "Makes one.", `{"destructiveHint":false}`))},
	},
	"quality/token-cost": {transcripts{many(20, 1800)}, transcripts{many(20, 1400)}},
	"quality/mixed-naming": {
		transcripts{list(tool("get_user", "A.", readOnly), tool("listOrders", "B.", readOnly))},
		transcripts{list(tool("get_user", "A.", readOnly), tool("search", "B.", readOnly), tool("shop_getOrder", "C.", readOnly))},
	},
	"quality/named-backend": {
		transcripts{list(tool("query", "Runs a PostgreSQL statement.", readOnly))},
		transcripts{list(tool("find_image", "Finds an image, such as redis. Try mysql.", readOnly))},
	},
	"quality/unhelpful-error": {
		transcripts{failing(valid, ""), failing(valid, "Error executing tool find_orders: an unexpected error occurred")},
		transcripts{failing(valid, "No such shop"), failing(valid, "店が見つかりません"), failing(valid, "Unknown tool: find_orders")},
	},
	"quality/unclear-argument-error": {
		transcripts{failing(mistyped, "Cannot process this"), failing(`{}`, "Cannot read properties of undefined"), failing(mistyped, "bad limit")},
		transcripts{
			failing(mistyped, "limit must be an integer"), failing(`{}`, "Shop ID is required"),
			failing(valid, "Cannot process this"), failing(mistyped, "Permission denied"),
		},
	},
	"ops/unanswered-request": {
		transcripts{ending("tools/call", record.OutcomeTransportError, false)},
		transcripts{ending("tools/call", record.OutcomeCancelled, false), ending("subscriptions/listen", record.OutcomeTransportError, true)},
	},
	"compat/root-combinator": {
		transcripts{withSchema(`"anyOf":[{}]`), withSchema(`"oneOf":[{}]`), withSchema(`"allOf":[{}]`)},
		transcripts{withParameters(`"id":{"anyOf":[{"type":"string"}]},"oneOf":{"type":"string"}`)},
	},
	"compat/boolean-schema": {
		transcripts{withParameters(`"data":true`), withParameters(`"a":{"properties":{"b":false}}`)},
		transcripts{withSchema(`"properties":{"a":{"default":{"properties":{"b":true}}}},"additionalProperties":false`)},
	},
	"compat/array-without-items": {
		transcripts{withParameters(`"tags":{"type":"array"}`), withParameters(`"a":{"anyOf":[{"type":["array","null"]}]}`)},
		transcripts{withParameters(`"tags":{"type":"array","items":{}},"pair":{"type":"array","prefixItems":[{}]},"type":{"const":"array"}`)},
	},
	"compat/tool-name": {
		transcripts{list(tool("a.b", "A.", readOnly)), list(tool(strings.Repeat("a", 65), "A.", readOnly))},
		transcripts{list(tool(strings.Repeat("a", 64), "A.", readOnly), tool("not valid.", "B.", readOnly))},
	},
	"compat/parameter-name":   {transcripts{withParameters(`"filter[status]":{}`)}, transcripts{withParameters(`"a.b-c":{"properties":{"$top":{}}}`)}},
	"compat/too-many-tools":   {transcripts{many(129, 0)}, transcripts{many(128, 0)}},
	"compat/long-description": {transcripts{many(1, 2100)}, transcripts{list(tool("find", strings.Repeat("é", 2048), readOnly))}},
}

func TestEveryRuleFiresAndHasANearMiss(t *testing.T) {
	for _, r := range quality.Rules() {
		t.Run(r.ID, func(t *testing.T) {
			if len(cases[r.ID].fires) == 0 || len(cases[r.ID].misses) == 0 {
				t.Fatal("it has no cases")
			}
			for i, exchanges := range cases[r.ID].fires {
				if found := ruletest.Of(ruletest.Run(t, exchanges...), r.ID); len(found) != 1 || found[0].Evidence == "" {
					t.Errorf("case %d gave %+v", i, found)
				}
			}
			for i, exchanges := range cases[r.ID].misses {
				if found := ruletest.Of(ruletest.Run(t, exchanges...), r.ID); len(found) > 0 {
					t.Errorf("near miss %d gave %+v", i, found)
				}
			}
		})
	}
}

func TestAWarningGivesToolAndPlace(t *testing.T) {
	found := ruletest.Of(ruletest.Run(t, withParameters(`"data":true`)...), "compat/boolean-schema")[0]
	if found.Subject != "find_orders" || found.Pointer != "/inputSchema/properties/data" {
		t.Errorf("got %+v", found)
	}
}

func TestAHugeSchemaIsNotCalledSound(t *testing.T) {
	engine, err := analyzers.New(analyzers.Options{Target: "test", TrackChecks: true})
	if err != nil {
		t.Fatal(err)
	}
	engine.Analyze(withParameters(strings.Repeat(`"a":{"properties":{`, 100) + strings.Repeat(`}}`, 100))[0])
	if !slices.ContainsFunc(engine.Checks(), func(c record.Check) bool {
		return c.Rule == "compat/array-without-items" && c.Status == record.StatusNotReached
	}) {
		t.Errorf("got %+v", engine.Checks())
	}
}

func TestRealCataloguesDrawOnlyAdvice(t *testing.T) {
	paths, _ := filepath.Glob(mcptest.Data(t, "catalogs") + "/*.json")
	others := configs.Rules{Disable: []string{"protocol/*", "security/*", "leak/*", "policy/*"}}
	result, err := analyzers.CheckFiles(analyzers.Options{Rules: others, OnPanic: func(id string) { t.Errorf("%s panicked", id) }}, paths...)
	if err != nil {
		t.Fatal(err)
	}
	for _, f := range result.Findings {
		if f.Severity.AtLeast(record.SeverityMedium) {
			t.Errorf("%s %s: %s", f.Target, f.Subject, f.Message)
		}
	}
	if found := ruletest.Of(result.Findings, "compat/array-without-items"); len(found) != 4 {
		t.Errorf("%d tools have an array without items, want 4", len(found))
	}
}
