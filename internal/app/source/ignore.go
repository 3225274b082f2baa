package source

import (
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/mcpvigil/mcpvigil/internal/base/textfile"
)

// maxIgnores bounds the work for each file.
const maxIgnores = 2000

// ignores are the lines of the .gitignore files that hold in a folder, the deepest last.
type ignores []ignore

type ignore struct {
	glob string
	// A path of the tree is matched without the folder under, and after the folder above.
	under, above         string
	anchored             bool
	negated, foldersOnly bool
}

var braces = strings.NewReplacer("{", `\{`, "}", `\}`)

// with adds the .gitignore of a folder.
func (list ignores) with(dir, text string) ignores {
	list = slices.Clip(list)
	for line := range strings.SplitSeq(text, "\n") {
		if line = strings.TrimSuffix(line, "\r"); !strings.HasSuffix(line, `\ `) {
			line = strings.TrimRight(line, " ")
		}
		// Matching backtracks at each star.
		if line == "" || line[0] == '#' || len(list) == maxIgnores || strings.Count(line, "*") > 8 {
			continue
		}
		var each ignore
		if dir != "." {
			each.under = dir + "/"
		}
		line, each.negated = strings.CutPrefix(line, "!")
		line, each.foldersOnly = strings.CutSuffix(line, "/")
		// To git, a/** is what a holds and not a itself.
		if strings.HasSuffix(line, "/**") {
			line += "/*"
		}
		each.glob, each.anchored = braces.Replace(strings.TrimPrefix(line, "/")), strings.Contains(line, "/")
		list = append(list, each)
	}
	return list
}

func (list ignores) match(name string, isFolder bool) bool {
	base := path.Base(name)
	for _, each := range slices.Backward(list) {
		subject := base
		if each.anchored {
			subject = each.above + strings.TrimPrefix(name, each.under)
		}
		if matched, _ := doublestar.Match(each.glob, subject); matched && (isFolder || !each.foldersOnly) {
			return !each.negated
		}
	}
	return false
}

// inheritedIgnores reads the .gitignore files between a repository's root and
// dir. None holds if dir is itself ignored, as an installed package is.
func inheritedIgnores(dir string) (list ignores) {
	folder, err := filepath.Abs(dir)
	if err != nil {
		return nil
	}
	var steps []string
	for {
		if _, err := os.Lstat(filepath.Join(folder, ".git")); err == nil {
			break
		}
		if filepath.Dir(folder) == folder {
			return nil
		}
		steps, folder = append(steps, filepath.Base(folder)), filepath.Dir(folder)
	}
	for _, step := range slices.Backward(steps) {
		if text, err := textfile.Read(filepath.Join(folder, ".gitignore")); err == nil {
			list = list.with(".", string(text))
		}
		if list.match(step, true) {
			return nil
		}
		for i := range list {
			list[i].above += step + "/"
		}
		folder = filepath.Join(folder, step)
	}
	return list
}
