package source

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/mcpvigil/mcpvigil/internal/base/text"
	"github.com/mcpvigil/mcpvigil/internal/base/textfile"
)

const (
	maxFileBytes = 2 << 20
	maxTreeBytes = 64 << 20
	maxEntries   = 100_000
)

// tree is the readable part of a source folder.
type tree struct {
	root  *os.Root
	files []*file
	// code is the server's own: no tests, examples or minified files.
	code []*file
	// unread is the code that was too large, minified or unreadable.
	unread []string
	// minified is the part of that which was lexed all the same, and oversized the part that was too large.
	minified  []*file
	oversized []string
	truncated string

	tools        func() []tool
	imports      func() []dependency
	dependencies func() []dependency
}

var (
	// Other people's code, and caches.
	skippedFolders = []string{
		"node_modules", "bower_components", "vendor", "third_party", "site-packages", "venv", "__pycache__", "coverage", "htmlcov",
	}
	auxiliaryPath = regexp.MustCompile(`(?i)(^|/)(_*(tests?|spec|mocks?|fixtures?|snapshots)_*|[\w-]*[_-]tests?|test[_-][\w-]*|testdata|testing|test(util|helper)s?|` +
		`e2e|evals?|examples?|samples?|docs?|scripts?|bench(marks?)?|\.github)/|` +
		`(^|/)(test[_-][^/]*|conftest\.py|setup\.py|[^/]*[._-](test|spec|bench)\.\w+|[^/]*\.config\.[cm]?[jt]s|[^/]*\.(example|sample|template)(\.\w+)?)$`)
	otherText = regexp.MustCompile(`(?i)\.(jsonc?|ya?ml|toml|ini|cfg|conf|properties|env|md|mdx|rst|txt|pem|key|sh|ps1|tf)$|` +
		`^(\.env(\..*)?|\.npmrc|\.pypirc|\.netrc|dockerfile|go\.mod|pipfile|id_(rsa|ecdsa|ed25519)|readme|(licen[cs]e|copying).*)$`)
	derivedFile = regexp.MustCompile(`(\.d\.[cm]?ts|\.pb\.go|_pb2(_grpc)?\.py|-lock\.(json|yaml)|shrinkwrap\.json)$`)
)

func newTree(root *os.Root) *tree {
	t := &tree{root: root}
	t.tools, t.imports, t.dependencies = sync.OnceValue(t.findTools), sync.OnceValue(t.findImports), sync.OnceValue(t.findDependencies)
	return t
}

func readTree(ctx context.Context, dir string) (*tree, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		if cause, ok := errors.AsType[*fs.PathError](err); ok {
			err = cause.Err
		}
		return nil, fmt.Errorf("the source folder %s cannot be read: %w", dir, err)
	}
	t := newTree(root)
	w := walker{ctx: ctx, tree: t}
	if err := w.walk(".", inheritedIgnores(dir)); err != nil {
		root.Close()
		return nil, fmt.Errorf("the source folder %s cannot be read: %w", dir, err)
	}
	return t, nil
}

type walker struct {
	*tree
	ctx            context.Context
	entries, bytes int
}

// walk follows no link, so nothing outside the folder is read.
func (w *walker) walk(dir string, ignored ignores) error {
	entries, err := fs.ReadDir(w.root.FS(), dir)
	if err != nil {
		return err
	}
	if patterns, err := w.read(path.Join(dir, ".gitignore"), maxFileBytes); err == nil {
		ignored = ignored.with(dir, patterns)
	}
	for _, entry := range entries {
		if w.entries++; w.entries > maxEntries || w.bytes > maxTreeBytes {
			w.truncated = fmt.Sprintf("the source has more than %d files or %d MiB; give the server's own folder", maxEntries, maxTreeBytes>>20)
			break
		}
		name := path.Join(dir, entry.Name())
		switch {
		case ignored.match(name, entry.IsDir()):
		case entry.Type().IsRegular():
			w.add(name)
		case entry.IsDir() && !w.isSkipped(name):
			if w.walk(name, ignored) != nil {
				w.unread = append(w.unread, name+"/")
			}
		}
	}
	return w.ctx.Err()
}

func (w *walker) isSkipped(dir string) bool {
	name := path.Base(dir)
	switch {
	case name[0] == '.':
		return !slices.Contains([]string{".github", ".vscode", ".cursor"}, name)
	case name == "dist" || name == "build" || name == "out":
		// Compiled code counts only where it is all there is, as in an installed package.
		sources, _ := fs.ReadDir(w.root.FS(), path.Join(path.Dir(dir), "src"))
		return slices.ContainsFunc(sources, func(entry fs.DirEntry) bool { return languageOf(entry.Name()) != notCode })
	}
	return slices.Contains(skippedFolders, name) || w.exists(path.Join(dir, "pyvenv.cfg"))
}

func (w *walker) add(name string) {
	language := languageOf(name)
	if derivedFile.MatchString(name) || language == notCode && !otherText.MatchString(path.Base(name)) {
		return
	}
	auxiliary := auxiliaryPath.MatchString(name)
	own := language != notCode && !auxiliary
	text, err := w.read(name, maxFileBytes)
	if err != nil {
		if own {
			w.unread = append(w.unread, name)
		}
		if own && errors.Is(err, errTooLarge) {
			w.oversized = append(w.oversized, name)
		}
		return
	}
	w.bytes += len(text)
	f := newFile(name, text)
	f.auxiliary, w.files = auxiliary, append(w.files, f)
	if own && f.minified() {
		w.unread, w.minified = append(w.unread, name), append(w.minified, f)
	} else if own {
		w.code = append(w.code, f)
	}
}

func (t *tree) exists(name string) bool {
	info, err := t.root.Lstat(name)
	return err == nil && info.Mode().IsRegular()
}

var errTooLarge = errors.New("larger than")

// read returns a file as UTF-8 with plain line feeds.
func (t *tree) read(name string, limit int64) (string, error) {
	if !t.exists(name) { // Opening a named pipe would wait forever.
		return "", fs.ErrNotExist
	}
	opened, err := t.root.Open(name)
	if err != nil {
		return "", err
	}
	defer opened.Close()
	saved, err := io.ReadAll(io.LimitReader(opened, limit+1))
	if err != nil {
		return "", err
	}
	if int64(len(saved)) > limit {
		return "", fmt.Errorf("%s is %w %d MiB", name, errTooLarge, limit>>20)
	}
	text, err := textfile.Decode(saved)
	if errors.Is(err, textfile.ErrNoBOM) {
		return "", err // No rule would match it, and it must not pass for checked.
	} else if err != nil {
		text = bytes.ToValidUTF8(saved, []byte("?")) // In Latin-1, code is still ASCII.
	}
	return strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(text)), nil
}

// file returns the file at a path, or nil.
func (t *tree) file(name string) *file {
	if at := slices.IndexFunc(t.files, func(f *file) bool { return f.path == name }); at >= 0 {
		return t.files[at]
	}
	return nil
}

// whyNoCode says why none of the server's own code was read.
func (t *tree) whyNoCode(dir string) string {
	const advice = ", as a bundle is; give the folder of the sources that it was built from"
	switch {
	case len(t.minified) > 0:
		return fmt.Sprintf("the code in %s was not read: %s is minified%s", dir, t.minified[0].path, advice)
	case len(t.oversized) > 0:
		return fmt.Sprintf("the code in %s was not read: %s is larger than %d MiB%s", dir, t.oversized[0], maxFileBytes>>20, advice)
	case len(t.unread) > 0:
		return fmt.Sprintf("the code in %s was not read: %s cannot be opened or decoded", dir, t.unread[0])
	}
	return fmt.Sprintf("%s holds %s", dir, noCode)
}

// gap says what code was not read, if any.
func (t *tree) gap() string {
	unread := slices.Clone(t.unread)
	for _, f := range t.code {
		if f.truncated {
			unread = append(unread, f.path)
		}
	}
	if t.truncated != "" || len(unread) == 0 {
		return t.truncated
	}
	return "too large, minified or unreadable: " + text.List(unread, 3)
}
