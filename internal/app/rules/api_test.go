package rules_test

import (
	"flag"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

var updateAPI = flag.Bool("update-api", false, "add the new exported names to testdata/api.txt")

// The tags of fields are in the list too, so it also holds config keys and JSON members.
func TestTheExportedAPIOnlyGrowsOnPurpose(t *testing.T) {
	const list = "testdata/api.txt"
	content, err := os.ReadFile(list)
	if err != nil {
		t.Fatal(err)
	}
	promised := strings.FieldsFunc(string(content), func(r rune) bool { return r == '\n' || r == '\r' })
	exported := exportedAPI(t)
	for _, line := range promised {
		if !slices.Contains(exported, line) {
			t.Errorf("released, and now gone or changed: %s", line)
		}
	}
	if *updateAPI && !t.Failed() {
		if err := os.WriteFile(list, []byte(strings.Join(exported, "\n")+"\n"), 0o600); err != nil {
			t.Fatal(err)
		}
		return
	}
	for _, line := range exported {
		if !slices.Contains(promised, line) {
			t.Errorf("new; if an embedder needs it for ever, add it with -update-api: %s", line)
		}
	}
}

func exportedAPI(t *testing.T) (lines []string) {
	t.Helper()
	sources, _ := filepath.Glob("../../../*/*.go")
	for _, source := range sources {
		if strings.HasSuffix(source, "_test.go") {
			continue
		}
		file, err := parser.ParseFile(token.NewFileSet(), source, nil, parser.SkipObjectResolution)
		if err != nil {
			t.Fatal(err)
		}
		ast.FileExports(file)
		for _, declaration := range file.Decls {
			for _, line := range describe(declaration) {
				lines = append(lines, file.Name.Name+"."+line)
			}
		}
	}
	slices.Sort(lines)
	return slices.Compact(lines)
}

func describe(declaration ast.Decl) (lines []string) {
	if function, ok := declaration.(*ast.FuncDecl); ok {
		name := function.Name.Name
		if function.Recv != nil {
			name = strings.TrimPrefix(types.ExprString(function.Recv.List[0].Type), "*") + "." + name
		}
		if !ast.IsExported(name) {
			return nil
		}
		return []string{name + " " + signature(function.Type)}
	}
	for _, spec := range declaration.(*ast.GenDecl).Specs {
		switch spec := spec.(type) {
		case *ast.TypeSpec:
			lines = append(lines, describeType(spec)...)
		case *ast.ValueSpec:
			for i, name := range spec.Names {
				line := name.Name
				if i < len(spec.Values) && declaration.(*ast.GenDecl).Tok == token.CONST {
					line += " = " + types.ExprString(spec.Values[i])
				}
				lines = append(lines, line)
			}
		}
	}
	return lines
}

func describeType(spec *ast.TypeSpec) []string {
	name := spec.Name.Name
	structure, ok := spec.Type.(*ast.StructType)
	if !ok {
		return []string{name + " " + signature(spec.Type)}
	}
	lines := []string{name + " struct"}
	for _, field := range structure.Fields.List {
		rest := signature(field.Type)
		if field.Tag != nil {
			rest += " " + field.Tag.Value
		}
		if len(field.Names) == 0 {
			lines = append(lines, name+" embeds "+rest)
		}
		for _, fieldName := range field.Names {
			lines = append(lines, name+"."+fieldName.Name+" "+rest)
		}
	}
	return lines
}

// signature leaves out the names of parameters, which are free to change.
func signature(expression ast.Expr) string {
	ast.Inspect(expression, func(node ast.Node) bool {
		if function, ok := node.(*ast.FuncType); ok {
			function.Params, function.Results = unnamed(function.Params), unnamed(function.Results)
		}
		return true
	})
	return types.ExprString(expression)
}

func unnamed(fields *ast.FieldList) *ast.FieldList {
	if fields == nil {
		return nil
	}
	bare := &ast.FieldList{}
	for _, field := range fields.List {
		for range max(len(field.Names), 1) {
			bare.List = append(bare.List, &ast.Field{Type: field.Type})
		}
	}
	return bare
}
