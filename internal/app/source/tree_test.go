package source

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/mcpvigil/mcpvigil/configs"
	"github.com/mcpvigil/mcpvigil/internal/dev/mcptest"
)

func codeIn(t *testing.T, dir string) (names []string) {
	t.Helper()
	tree, err := readTree(t.Context(), dir)
	if err != nil {
		t.Fatal(err)
	}
	defer tree.root.Close()
	for _, f := range tree.code {
		names = append(names, f.path)
	}
	slices.Sort(names)
	return names
}

func TestIgnoredFilesAreThoseThatGitIgnores(t *testing.T) {
	content := files{
		".gitignore":     "\ufeff# comment\r\n*.gen.js\r\n!keep.gen.js\r\n/top.js  \r\ncache/\r\napp/lib/**\r\n!app/lib/open.js\r\n**/deep/x.js\r\n\\#hash.js\r\n{a,b}.js\r\n[0-9].js\r\n",
		"app/.gitignore": "/local.js\n!again.gen.js\n",
	}
	for _, dir := range []string{"", "app/", "app/lib/", "app/cache/", "app/sub/deep/"} {
		for name := range strings.FieldsSeq("a.js x.js 1.js top.js local.js open.js #hash.js {a,b}.js a.gen.js keep.gen.js again.gen.js") {
			content[dir+name] = "run()"
		}
	}
	root := folderOf(t, content)
	git := func(dir string, args ...string) []string {
		command := exec.Command(mcptest.Program(t, "git"), args...)
		command.Dir = dir
		output, err := command.Output()
		if err != nil {
			t.Fatal(err)
		}
		return slices.Sorted(strings.FieldsSeq(string(output)))
	}
	git(root, "init", "-q")
	for _, dir := range []string{root, filepath.Join(root, "app"), filepath.Join(root, "app", "sub")} {
		if diff := cmp.Diff(git(dir, "ls-files", "--others", "--exclude-per-directory=.gitignore", "*.js"), codeIn(t, dir)); diff != "" {
			t.Errorf("in %s (-git +ours):\n%s", dir, diff)
		}
	}
	// A folder that is asked for by name is read although the repository ignores it.
	if got := codeIn(t, filepath.Join(root, "app", "cache")); len(got) != 11 {
		t.Errorf("read %q", got)
	}
}

func TestOnlyTheServersOwnCodeIsRead(t *testing.T) {
	content := files{}
	for name := range strings.FieldsSeq("dist/index.js dist/index.d.ts node_modules/a/a.js env/pyvenv.cfg env/a.py tests/a.py a_test.go examples/a.js") {
		content[name] = "run()"
	}
	dir := folderOf(t, content)
	outside := folderOf(t, files{"outside.js": "run()"})
	_ = os.Symlink(outside, filepath.Join(dir, "linked"))
	_ = os.Symlink(filepath.Join(outside, "outside.js"), filepath.Join(dir, "linked.js"))
	if got := codeIn(t, dir); !slices.Equal(got, []string{"dist/index.js"}) {
		t.Errorf("of an installed package, read %q", got)
	}
	content["src/index.ts"] = "run()"
	if got := codeIn(t, folderOf(t, content)); !slices.Equal(got, []string{"src/index.ts"}) {
		t.Errorf("of a checkout, read %q", got)
	}
	const unverified = "new Agent({ rejectUnauthorized: false });\n"
	bundle := files{"index.js": "// node_modules/ws/index.js\n" + unverified + "// src/index.ts\n" + unverified}
	check(t, Options{Dir: folderOf(t, bundle)}).expect(t, "unverified", "index.js:4 unverified-tls:medium")
}

func TestUTF16WithoutBOMCountsAsUnread(t *testing.T) {
	tree, err := readTree(t.Context(), folderOf(t, files{"wide.js": "r\x00u\x00n\x00", "latin.js": "run('caf\xe9')"}))
	if err != nil {
		t.Fatal(err)
	}
	defer tree.root.Close()
	if !slices.Equal(tree.unread, []string{"wide.js"}) || len(tree.code) != 1 {
		t.Errorf("%d files were read, and not %q", len(tree.code), tree.unread)
	}
}

func FuzzAnyTextIsChecked(f *testing.F) {
	paths, _ := filepath.Glob(filepath.Join("testdata", "*", "server.*"))
	for _, path := range paths {
		text, _ := os.ReadFile(path)
		for piece := range strings.SplitSeq(string(text), "\n\n") {
			f.Add(piece)
		}
	}
	f.Add(soundManifest)
	f.Add("`${`${'\\")
	f.Add("Tool(name=,description=)\nx.tool({name:})\n@tool(\n")
	root, err := os.OpenRoot(f.TempDir())
	if err != nil {
		f.Fatal(err)
	}
	defer root.Close()
	// That rule's own parsers are fuzzed where they live, and are slow to set up.
	options := Options{Rules: configs.Rules{Disable: []string{"source/poisoned-description"}}}
	f.Fuzz(func(t *testing.T, text string) {
		tree := newTree(root)
		for name := range strings.FieldsSeq("a.ts a.py a.go manifest.json pyproject.toml package.json README.md") {
			tree.files = append(tree.files, newFile(name, text))
		}
		tree.code = tree.files[:3]
		report, _ := tree.check(t.Context(), options)
		for _, found := range report.Findings {
			if found.Line < 1 || found.Line > 1+strings.Count(text, "\n") {
				t.Errorf("there is no line %d", found.Line)
			}
		}
	})
}
