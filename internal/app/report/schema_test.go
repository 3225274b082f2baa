package report

import (
	"encoding/json"
	"flag"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/mcpvigil/mcpvigil/internal/judge/assess"
	"github.com/mcpvigil/mcpvigil/record"
)

var update = flag.Bool("update", false, "rewrite the published schema")

const schemaPath = "../../../docs/result.schema.json"

func choices(words string) *jsonschema.Schema {
	schema := &jsonschema.Schema{Type: "string"}
	for word := range strings.FieldsSeq(words) {
		schema.Enum = append(schema.Enum, word)
	}
	return schema
}

// open lets later releases add members.
func open(schema *jsonschema.Schema) {
	schema.AdditionalProperties = nil
	for _, property := range schema.Properties {
		open(property)
	}
	if schema.Items != nil {
		open(schema.Items)
	}
}

func deriveSchema(t *testing.T) []byte {
	t.Helper()
	options := &jsonschema.ForOptions{TypeSchemas: map[reflect.Type]*jsonschema.Schema{
		reflect.TypeFor[record.Verdict]():    choices("pass fail"),
		reflect.TypeFor[record.Standing]():   choices("pass fail failing partial not-tested"),
		reflect.TypeFor[record.Severity]():   choices("info low medium high critical"),
		reflect.TypeFor[record.Confidence](): choices("possible likely confirmed"),
		reflect.TypeFor[record.Level]():      choices("MUST SHOULD MAY"),
		reflect.TypeFor[record.Side]():       choices("server client"),
		reflect.TypeFor[record.State]():      choices("open resolved expired"),
		reflect.TypeFor[record.Status]():     choices("passed failed not-applicable not-reached review"),
		reflect.TypeFor[record.Reach]():      choices("reached not-reached not-allowed"),
		reflect.TypeFor[record.TrustLevel](): choices("L1 L2 L3 L4 L5"),
		reflect.TypeFor[record.Fit]():        choices("compatible warnings unknown incompatible"),
	}}
	finding, err := jsonschema.For[record.Finding](options)
	if err != nil {
		t.Fatal(err)
	}
	options.TypeSchemas[reflect.TypeFor[record.Finding]()] = &jsonschema.Schema{Ref: "#/$defs/finding"}
	schema, err := jsonschema.For[record.Result](options)
	if err != nil {
		t.Fatal(err)
	}
	open(finding)
	open(schema)
	schema.Schema, schema.Title = "https://json-schema.org/draft/2020-12/schema", "A result of mcpvigil"
	schema.Description = "What scan, check, diff, report and findings print with --format json. Later releases may add members."
	schema.Defs = map[string]*jsonschema.Schema{"finding": finding}
	schema.Required = slices.DeleteFunc(schema.Required, func(name string) bool { return name == "command" })
	schema.Properties["schema_version"].Const = new(any(record.SchemaVersion))
	schema.Properties["findings"].Type, schema.Properties["findings"].Types = "array", nil
	content, err := json.MarshalIndent(schema, "", "  ")
	if err != nil {
		t.Fatal(err)
	}
	return append(content, '\n')
}

func TestThePublishedSchemaHolds(t *testing.T) {
	derived := deriveSchema(t)
	if *update {
		if err := os.WriteFile(schemaPath, derived, 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if published, err := os.ReadFile(schemaPath); strings.ReplaceAll(string(published), "\r\n", "\n") != string(derived) {
		t.Fatalf("%s is out of date (%v); run go test ./internal/app/report -update", schemaPath, err)
	}
	for _, detail := range []Detail{Full, Minimal} {
		expectValid(t, schemaPath, write(t, "json", sample(hostile, assess.Strict), detail))
		expectValid(t, schemaPath, write(t, "json", empty(), detail))
	}
}
