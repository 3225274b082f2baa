package rules_test

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
)

var (
	fencedCode = regexp.MustCompile("(?ms)^ *```.*?^ *```$")
	inlineCode = regexp.MustCompile("``.*?``|`[^`\n]*`")
	pageLink   = regexp.MustCompile(`\]\(([^)\s]+)\)`)
	heading    = regexp.MustCompile(`(?m)^#+ (.+)$`)
	notInSlug  = regexp.MustCompile(`[^\pL\pN _-]`)
	// docsPath skips a path that is the tail of a URL or of a longer path.
	docsPath = regexp.MustCompile(`(?:^|[^\w/])(?:\.\./)*(docs/[\w./-]*\w(?:#[\w-]+)?)`)
)

// exampleURIs are resource URIs in a rule's example and its test, not pages.
var exampleURIs = []string{"docs/readme.md", "docs/a.md"}

func TestLinksToTheDocsResolve(t *testing.T) {
	for _, problem := range linkProblems(t, os.DirFS("../../..")) {
		t.Error(problem)
	}
}

func TestBrokenLinksAreReported(t *testing.T) {
	const folder = "docs" + "/" // split, as this file is searched too
	project := fstest.MapFS{
		"README.md":         {Data: []byte("[a](" + folder + "a.md#1-run-serve) [web](https://example.com) `[code](none.md)`")},
		folder + "a.md":     {Data: []byte("## 1. Run `serve`\n```sh\n# comment\n```\n[b](#comment) [c](gone.md) [d](../README.md)")},
		folder + "alone.md": {},
		"alerts.yml":        {Data: []byte("runbook: " + folder + "a.md#gone")},
		"main.go":           {Data: []byte("// See " + folder + "moved.md.")},
	}
	want := []string{
		"README.md does not link to " + folder + "alone.md",
		"alerts.yml: " + folder + "a.md#gone: no such heading",
		folder + "a.md: " + folder + "a.md#comment: no such heading",
		folder + "a.md: " + folder + "gone.md: no such file",
		"main.go: " + folder + "moved.md: no such file",
	}
	if got := linkProblems(t, project); !slices.Equal(got, want) {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}

// linkProblems lists, in sorted order, the links that lead nowhere and the
// pages that the README leaves out.
func linkProblems(t *testing.T, project fs.FS) (problems []string) {
	t.Helper()
	texts := readTexts(t, project)
	anchors, inReadme := map[string]bool{}, map[string]bool{}
	for name, text := range texts {
		if isPage(name) {
			for _, match := range heading.FindAllStringSubmatch(fencedCode.ReplaceAllString(text, ""), -1) {
				anchors[name+"#"+slug(match[1])] = true
			}
		}
	}
	for name, text := range texts {
		for _, link := range linksIn(name, text) {
			file, _, hasAnchor := strings.Cut(link, "#")
			if _, err := fs.Stat(project, file); err != nil {
				problems = append(problems, fmt.Sprintf("%s: %s: no such file", name, link))
			} else if hasAnchor && !anchors[link] {
				problems = append(problems, fmt.Sprintf("%s: %s: no such heading", name, link))
			}
			inReadme[file] = inReadme[file] || name == "README.md"
		}
	}
	for name := range texts {
		if isPage(name) && name != "README.md" && !inReadme[name] {
			problems = append(problems, "README.md does not link to "+name)
		}
	}
	slices.Sort(problems)
	return problems
}

func isPage(name string) bool {
	return name == "README.md" || strings.HasPrefix(name, "docs/") && path.Ext(name) == ".md"
}

// slug returns the anchor that GitHub gives a heading.
func slug(title string) string {
	return strings.ReplaceAll(notInSlug.ReplaceAllString(strings.ToLower(title), ""), " ", "-")
}

// linksIn returns a page's relative links, or the paths into the docs that any
// other file names. Both are given from the project's root.
func linksIn(name, text string) (links []string) {
	if !isPage(name) {
		if !strings.Contains(text, "docs/") {
			return nil
		}
		for _, match := range docsPath.FindAllStringSubmatch(text, -1) {
			if !slices.Contains(exampleURIs, match[1]) {
				links = append(links, match[1])
			}
		}
		return links
	}
	prose := inlineCode.ReplaceAllString(fencedCode.ReplaceAllString(text, ""), "")
	for _, match := range pageLink.FindAllStringSubmatch(prose, -1) {
		switch link := match[1]; {
		case strings.HasPrefix(link, "#"):
			links = append(links, name+link)
		case !strings.Contains(link, ":"):
			links = append(links, path.Join(path.Dir(name), link))
		}
	}
	return links
}

// readTexts reads the pages, and the sources and configs that may name one.
func readTexts(t *testing.T, project fs.FS) map[string]string {
	t.Helper()
	skipped := []string{".git", "node_modules", "testdata"}
	extensions := []string{".go", ".yml", ".yaml", ".json", ".js", ".ts", ".html", ".service"}
	texts := map[string]string{}
	err := fs.WalkDir(project, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && slices.Contains(skipped, entry.Name()):
			return fs.SkipDir
		case entry.IsDir() || !isPage(name) && !slices.Contains(extensions, path.Ext(name)):
			return nil
		}
		content, err := fs.ReadFile(project, name)
		texts[name] = strings.ReplaceAll(string(content), "\r\n", "\n")
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return texts
}
