// Command crosscheck type-checks the module for the systems that it is given,
// such as windows. It reads source, which costs a fraction of compiling every dependency again.
package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"os"
	"os/exec"
	"path/filepath"
)

func main() {
	for _, system := range os.Args[1:] {
		if err := check(system); err != nil {
			fmt.Fprintf(os.Stderr, "%s: %v\n", system, err)
			os.Exit(1)
		}
	}
}

// listed is a package as go list describes it.
type listed struct {
	ImportPath, Dir string
	GoFiles         []string
	ImportMap       map[string]string
	DepOnly         bool
}

type importer struct {
	checked map[string]*types.Package
	renamed map[string]string
}

func (i importer) Import(path string) (*types.Package, error) {
	if renamed, is := i.renamed[path]; is {
		path = renamed
	}
	if path == "unsafe" {
		return types.Unsafe, nil
	}
	return i.checked[path], nil
}

func check(system string) error {
	// Each package is listed after those that it imports.
	list := exec.Command("go", "list", "-deps", "-json=ImportPath,Dir,GoFiles,ImportMap,DepOnly", "./...")
	list.Env, list.Stderr = append(os.Environ(), "GOOS="+system, "CGO_ENABLED=0"), os.Stderr
	output, err := list.Output()
	if err != nil {
		return err
	}
	positions, checked := token.NewFileSet(), map[string]*types.Package{}
	var faults []error
	for packages := json.NewDecoder(bytes.NewReader(output)); packages.More(); {
		var p listed
		if err := packages.Decode(&p); err != nil {
			return err
		}
		var files []*ast.File
		for _, name := range p.GoFiles {
			file, err := parser.ParseFile(positions, filepath.Join(p.Dir, name), nil, parser.SkipObjectResolution)
			if err != nil {
				return err
			}
			files = append(files, file)
		}
		config := types.Config{Importer: importer{checked, p.ImportMap}, IgnoreFuncBodies: p.DepOnly, Error: func(fault error) {
			if !p.DepOnly {
				faults = append(faults, fault)
			}
		}}
		checked[p.ImportPath], _ = config.Check(p.ImportPath, positions, files, nil) // Error has had each fault
	}
	return errors.Join(faults...)
}
