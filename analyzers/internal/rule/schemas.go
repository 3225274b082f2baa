package rule

import "github.com/mcpvigil/mcpvigil/internal/mcp/schema"

type toolSchemas struct{ input, output *schema.Schema }

// InputSchema returns a tool's inputSchema, compiled once, or nil if it has none.
func (d *Definition) InputSchema() *schema.Schema {
	return d.compiled(&Recall[toolSchemas](&d.Memory).input, "inputSchema")
}

// OutputSchema returns a tool's outputSchema, compiled once, or nil if it has none.
func (d *Definition) OutputSchema() *schema.Schema {
	return d.compiled(&Recall[toolSchemas](&d.Memory).output, "outputSchema")
}

func (d *Definition) compiled(kept **schema.Schema, member string) *schema.Schema {
	if *kept == nil {
		if source := d.Value.Get(member); source.Given() {
			*kept = schema.Compile(source)
		}
	}
	return *kept
}
